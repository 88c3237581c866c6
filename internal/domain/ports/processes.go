package ports

import (
	"cmp"
	"os"
	"slices"

	"arbiter/internal/domain/processes"
)

// Processes lists the host's processes that listen or are known development tools, listeners first; with all, every one.
// An engine's port forwarders are never listed: their ports belong to containers.
func (s *Snapshot) Processes(all bool) []processes.Process {
	listening := map[int][]uint16{}
	for _, owner := range s.Owners() {
		if owner.PID != nil {
			listening[*owner.PID] = slices.Compact(append(listening[*owner.PID], owner.Port))
		}
	}
	self, _ := s.observer.Machine.Process(os.Getpid()) // which may itself be in a dev container
	var found []processes.Process
	for _, process := range s.observer.Machine.Processes() {
		described := s.describe.Describe(process, listening[process.PID])
		isPlumbing := described.Kind == processes.Other && processes.IsForwarder(process.Name)
		onHost := process.ContainerID == self.ContainerID || len(described.Ports) > 0
		if !isPlumbing && (all || onHost && described.Kind != processes.Other) {
			found = append(found, described)
		}
	}
	slices.SortFunc(found, func(a, b processes.Process) int {
		return cmp.Or(min(len(b.Ports), 1)-min(len(a.Ports), 1), a.PID-b.PID)
	})
	return found
}
