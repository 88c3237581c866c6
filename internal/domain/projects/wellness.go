package projects

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"arbiter/internal/change"
	"arbiter/internal/domain/containers"
	"arbiter/internal/domain/ports"
	"arbiter/internal/system/compose"
	"arbiter/internal/system/docker"
)

const (
	// settleTime is how long a container with no health check must stay up. Most that cannot start die sooner.
	settleTime = time.Second
	// crashLoop is how many restarts show that a container will not come up.
	crashLoop = 3
	// recentRestart is how long after a crash a container is not yet taken to be well.
	recentRestart = 10 * time.Second
	evidenceLines = 20
)

// verifyUp passes once every member's containers are healthy and own their ports. A sure failure wins over waiting.
func (g Group) verifyUp(ctx context.Context, run *change.Run) ([]string, error) {
	own, err := g.Containers(ctx)
	if err != nil {
		return nil, err
	}
	engine := docker.Connect(g.Program.Endpoint)
	defer engine.Close()
	var checks []string
	var waiting error
	for _, m := range g.Members {
		existing := ofService(own, m.Name)
		if len(existing) < m.Replicas {
			return nil, fmt.Errorf("%s has %d of its %d containers", m.Name, len(existing), m.Replicas)
		}
		for _, c := range existing {
			details, err := engine.Inspect(ctx, c.ID)
			if err != nil {
				return nil, err
			}
			check, err := m.judge(c, details, max(run.Waited(), time.Since(details.StartedAt)))
			if err != nil && !change.IsNotYet(err) {
				return nil, err
			}
			checks, waiting = append(checks, check), cmp.Or(waiting, err)
		}
	}
	if waiting != nil {
		return nil, waiting
	}
	run.Reachable(addressesOf(own))
	return checks, nil
}

func (m Member) judge(c docker.Container, details docker.Details, uptime time.Duration) (string, error) {
	switch {
	case details.State == docker.Exited && details.ExitCode == 0 && !m.Server:
		return c.Name + " ran and exited with 0", nil
	case details.State == docker.Restarting && details.Restarts < crashLoop:
		return "", change.NotYet("%s is restarting", c.Name)
	case details.State == docker.Restarting:
		return "", fmt.Errorf("%s keeps exiting with %d", c.Name, details.ExitCode)
	case details.State == docker.Exited && details.ExitCode == 0:
		return "", fmt.Errorf("%s exited with 0, but its ports or restart policy say that it should keep running", c.Name)
	case details.State == docker.Exited:
		return "", fmt.Errorf("%s exited with %d", c.Name, details.ExitCode)
	case details.State != docker.Running || details.Health == docker.Unhealthy:
		return "", fmt.Errorf("%s is %s", c.Name, details.Condition())
	case details.Health == docker.Starting:
		return "", change.NotYet("%s is not healthy yet", c.Name)
	case details.Health == "" && (uptime < settleTime || details.Restarts > 0 && time.Since(details.StartedAt) < settleTime):
		return "", change.NotYet("%s has only just started", c.Name)
	}
	var owned []string
	for _, want := range m.Ports {
		span := compose.Span(want.First, want.Last) + "/" + want.Protocol
		if !want.metBy(c) {
			return "", change.NotYet("%s does not own %s", c.Name, span)
		}
		owned = append(owned, span)
	}
	check := c.Name + " is " + details.Condition()
	if len(owned) > 0 {
		check += " and owns " + strings.Join(slices.Compact(owned), ", ")
	}
	return check, nil
}

func (w Want) metBy(c docker.Container) bool {
	met := map[uint16]bool{}
	for _, p := range c.Ports {
		held := ports.Bind(p.Protocol, p.HostIP.String(), p.HostPort)
		if w.First <= p.HostPort && p.HostPort <= w.Last && held.Overlaps(ports.Bind(w.Protocol, w.HostIP, p.HostPort)) {
			met[p.HostPort] = true
		}
	}
	return w.AnyOne && len(met) > 0 || len(met) == int(w.Last-w.First)+1
}

// lastWords keeps the end of each unwell container's log.
func (g Group) lastWords(ctx context.Context, run *change.Run) {
	g.keepLogs(ctx, run, func(c docker.Container, details docker.Details) bool {
		return slices.ContainsFunc(g.Members, func(m Member) bool {
			_, unwell := m.judge(c, details, settleTime)
			return m.Name == c.Service() && unwell != nil
		})
	})
}

// KeepLogs keeps the end of one service's log, or with no name of every service's.
func (g Group) KeepLogs(ctx context.Context, run *change.Run, service string) {
	g.keepLogs(ctx, run, func(c docker.Container, _ docker.Details) bool { return service == "" || c.Service() == service })
}

func (g Group) keepLogs(ctx context.Context, run *change.Run, wanted func(docker.Container, docker.Details) bool) {
	own, _ := g.Containers(ctx)
	service := containers.Service{Engine: docker.Connect(g.Program.Endpoint), Secrets: run.Secrets}
	defer service.Engine.Close()
	for _, c := range own {
		details, err := service.Inspect(ctx, c)
		if err != nil || !wanted(c, details) {
			continue
		}
		logs, _ := service.Logs(ctx, []docker.Container{c}, evidenceLines)
		var lines []string
		for _, line := range logs.Lines {
			lines = append(lines, line.Text)
		}
		if details.LastProbe != "" {
			lines = append(lines, "health check: "+details.LastProbe)
		}
		if details.Error != "" {
			lines = append(lines, "engine: "+details.Error)
		}
		if len(lines) > 0 {
			run.Keep(change.Evidence{Name: c.Name, Lines: lines})
		}
	}
}
