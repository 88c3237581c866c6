package compose

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
)

// Prove checks that the later model is this one with exactly the moves made, and says what else differs if it is not.
// Two things may follow along: localhost URLs in environments, build arguments and labels, and Compose's own variables.
func (m *Model) Prove(later *Model, moves []Move) error {
	if m.Name != later.Name || m.WorkingDir != later.WorkingDir {
		return fmt.Errorf("the project would become %s in %s", later.Name, later.WorkingDir)
	}
	if !slices.EqualFunc(m.Services, later.Services, sameButForAddresses) {
		return errors.New("the project's services would change")
	}
	back := map[string]string{}
	for from, to := range m.redirects(moves) {
		back[to] = from
	}
	for _, service := range m.Services {
		name := service.Name
		if !slices.Equal(singles(m.specsAfter(name, moves)), singles(later.specsAfter(name, nil))) {
			return fmt.Errorf("other ports of %s would change too", name)
		}
		if key := firstDifference(m.attributes(apartFromPorts(m.project.Services[name], back)),
			later.attributes(apartFromPorts(later.project.Services[name], back))); key != "" {
			return fmt.Errorf("the %s of %s would change too", key, name)
		}
	}
	if key := firstDifference(m.resources(), later.resources()); key != "" {
		return fmt.Errorf("the project's %s would change too", key)
	}
	return nil
}

// sameButForAddresses leaves out where a URL may follow its port. Prove compares those parts with the move taken back.
func sameButForAddresses(a, b Service) bool {
	b.Calls, b.Labels = a.Calls, a.Labels
	return reflect.DeepEqual(a, b)
}

// ChangedServices names the services that Compose would configure differently under the later model.
func (m *Model) ChangedServices(later *Model) []string {
	var changed []string
	for _, name := range later.project.ServiceNames() {
		if firstDifference(m.attributes(m.project.Services[name]), later.attributes(later.project.Services[name])) != "" {
			changed = append(changed, name)
		}
	}
	// A container that shares another's namespaces or volumes is recreated with it.
	for i := 0; i < len(changed); i++ {
		for _, name := range later.project.ServiceNames() {
			if s := later.project.Services[name]; !slices.Contains(changed, name) && borrowsFrom(s, changed[i]) {
				changed = append(changed, name)
			}
		}
	}
	return changed
}

func borrowsFrom(s types.ServiceConfig, lender string) bool {
	return slices.Contains([]string{s.NetworkMode, s.Pid, s.Ipc}, types.ServicePrefix+lender) ||
		slices.ContainsFunc(s.VolumesFrom, func(from string) bool { return from == lender || strings.HasPrefix(from, lender+":") })
}

func (m *Model) specsAfter(service string, moves []Move) []portSpec {
	moves = slices.DeleteFunc(slices.Clone(moves), func(move Move) bool { return move.Service != service })
	var specs []portSpec
	for _, item := range m.items[service] {
		spec := item.portSpec
		// A move is used up, since a list can hold the same mapping twice and only one of them moves.
		if i := slices.IndexFunc(moves, func(move Move) bool { return spec.is(move.Publication) }); i >= 0 {
			spec, moves = spec.movedTo(moves[i].To), slices.Delete(moves, i, i+1)
		}
		specs = append(specs, spec)
	}
	return specs
}

// apartFromPorts returns a copy of a service without what a fix may change.
func apartFromPorts(service types.ServiceConfig, back map[string]string) types.ServiceConfig {
	restore := func(value string) string {
		return Redirect(value, func(port string) string { return cmp.Or(back[port], port) })
	}
	restoreAll := func(variables types.MappingWithEquals) types.MappingWithEquals {
		restored := types.MappingWithEquals{}
		for key, value := range variables {
			if value != nil {
				value = new(restore(*value))
			}
			if !strings.HasPrefix(key, "COMPOSE_") {
				restored[key] = value
			}
		}
		return restored
	}
	service.Ports, service.Environment, service.Labels = nil, restoreAll(service.Environment), maps.Clone(service.Labels)
	for key, value := range service.Labels {
		service.Labels[key] = restore(value)
	}
	if service.Build != nil {
		build := *service.Build
		build.Args, service.Build = restoreAll(build.Args), &build
	}
	return service
}

func (m *Model) resources() map[string]json.RawMessage {
	p := m.project
	return m.attributes(struct {
		Networks types.Networks `json:"networks"`
		Volumes  types.Volumes  `json:"volumes"`
		Secrets  types.Secrets  `json:"secrets"`
		Configs  types.Configs  `json:"configs"`
		Models   types.Models   `json:"models"`
		Jobs     types.Jobs     `json:"jobs"`
	}{p.Networks, p.Volumes, p.Secrets, p.Configs, p.Models, p.Jobs})
}

// attributes spells out part of a model by key, so that two can be compared wherever they were loaded from.
func (m *Model) attributes(part any) map[string]json.RawMessage {
	var attributes map[string]json.RawMessage
	encoded, err := json.Marshal(part)
	if err == nil {
		err = json.Unmarshal([]byte(m.files.unmirror(string(encoded))), &attributes)
	}
	if err != nil {
		// Equal to no other model's, so that the proof fails.
		return map[string]json.RawMessage{"configuration": fmt.Appendf(nil, "%p", m)}
	}
	return attributes
}

func firstDifference(a, b map[string]json.RawMessage) string {
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(a)), slices.Sorted(maps.Keys(b))) {
		if string(a[key]) != string(b[key]) {
			return key
		}
	}
	return ""
}
