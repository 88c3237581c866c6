package docker

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
)

// State is a container's state, in the engine's words.
type State string

// The states that Arbiter tells apart.
const (
	Running    State = "running"
	Paused     State = "paused"
	Restarting State = "restarting"
	Exited     State = "exited"
	Created    State = "created"
)

// Up reports whether a container has been started and has not stopped.
func (s State) Up() bool { return s == Running || s == Paused || s == Restarting }

// Container is what a listing tells of a container.
type Container struct {
	ID      string
	Name    string
	Image   string
	Command string
	State   State
	Status  string
	Created time.Time
	Labels  map[string]string
	Ports   []Published
	// Networks gives its address on each network, which is zero while it is stopped.
	Networks map[string]netip.Addr
	Volumes  []string
}

// Published is a host port that the engine forwards to a running container.
type Published struct {
	Protocol      string
	HostIP        netip.Addr
	HostPort      uint16
	ContainerPort uint16
}

// Planned stands for the container that a Compose service does not have yet.
func Planned(project, service string) Container {
	return Container{Labels: map[string]string{projectLabel: project, "com.docker.compose.service": service}}
}

// Project is the container's Compose project name, if it has one.
func (c Container) Project() string { return c.Labels[projectLabel] }

// Service is the container's Compose service, if it has one.
func (c Container) Service() string { return c.Labels["com.docker.compose.service"] }

// WorkingDir is the directory of the Compose project that created the container.
func (c Container) WorkingDir() string { return c.Labels["com.docker.compose.project.working_dir"] }

// FirstFile is the first Compose file from which the container was made.
func (c Container) FirstFile() string {
	first, _, _ := strings.Cut(c.Labels["com.docker.compose.project.config_files"], ",")
	return first
}

// OneOff reports whether "docker compose run" made the container.
func (c Container) OneOff() bool { return c.Labels["com.docker.compose.oneoff"] == "True" }

// Containers lists all containers, stopped ones included, by name.
func (e *Engine) Containers(ctx context.Context) ([]Container, error) {
	listed, err := call(ctx, e, queryTimeout, func(ctx context.Context, c *client.Client) (client.ContainerListResult, error) {
		return c.ContainerList(ctx, client.ContainerListOptions{All: true})
	})
	all := make([]Container, len(listed.Items))
	for i, item := range listed.Items {
		all[i] = fromSummary(item)
	}
	slices.SortFunc(all, func(a, b Container) int { return strings.Compare(a.Name, b.Name) })
	return all, err
}

func fromSummary(item container.Summary) Container {
	c := Container{
		ID: item.ID, Image: item.Image, Command: item.Command, State: State(item.State),
		Status: item.Status, Created: time.Unix(item.Created, 0).UTC(), Labels: item.Labels,
	}
	for _, name := range item.Names {
		// A linked container is also listed as /parent/alias.
		if name = strings.TrimPrefix(name, "/"); !strings.Contains(name, "/") {
			c.Name = name
		}
	}
	if item.NetworkSettings != nil {
		c.Networks = map[string]netip.Addr{}
		for name, endpoint := range item.NetworkSettings.Networks {
			c.Networks[name] = endpoint.IPAddress
		}
	}
	for _, mount := range item.Mounts {
		if mount.Name != "" {
			c.Volumes = append(c.Volumes, mount.Name)
		}
	}
	for _, port := range item.Ports {
		if port.PublicPort != 0 {
			c.Ports = append(c.Ports, Published{port.Type, cmp.Or(port.IP, netip.IPv4Unspecified()), port.PublicPort, port.PrivatePort})
		}
	}
	slices.SortFunc(c.Ports, func(a, b Published) int {
		return cmp.Or(cmp.Compare(a.HostPort, b.HostPort), strings.Compare(a.Protocol, b.Protocol), a.HostIP.Compare(b.HostIP))
	})
	return c
}

// Health is the verdict of a container's health check; empty if it has none.
type Health string

// The verdicts.
const (
	Starting  Health = "starting"
	Healthy   Health = "healthy"
	Unhealthy Health = "unhealthy"
)

// Details is what only an inspection tells.
type Details struct {
	State      State
	Health     Health
	ExitCode   int
	Restarts   int
	StartedAt  time.Time
	FinishedAt time.Time
	// Error is why the engine could not start the container.
	Error string
	// LastProbe is the output of the latest health check.
	LastProbe string
	Env       map[string]string
	// SecretFiles are the host's files that are mounted as Compose secrets.
	SecretFiles []string
	// AutoRemove is set by "docker run --rm".
	AutoRemove bool
	tty        bool
}

// Condition is the health if there is a check, and otherwise the state.
func (d Details) Condition() string { return cmp.Or(string(d.Health), string(d.State)) }

// Inspect reads one container. The error is fault.NotFound once it is gone.
func (e *Engine) Inspect(ctx context.Context, id string) (Details, error) {
	result, err := call(ctx, e, queryTimeout, func(ctx context.Context, c *client.Client) (client.ContainerInspectResult, error) {
		return c.ContainerInspect(ctx, id, client.ContainerInspectOptions{})
	})
	state, config := result.Container.State, result.Container.Config
	if err != nil || state == nil || config == nil {
		return Details{}, err
	}
	details := Details{
		State: State(state.Status), ExitCode: state.ExitCode, Restarts: result.Container.RestartCount,
		Error: state.Error, Env: map[string]string{}, tty: config.Tty,
	}
	details.AutoRemove = result.Container.HostConfig != nil && result.Container.HostConfig.AutoRemove
	details.StartedAt, _ = time.Parse(time.RFC3339Nano, state.StartedAt)
	details.FinishedAt, _ = time.Parse(time.RFC3339Nano, state.FinishedAt)
	if health := state.Health; health != nil && state.Running && health.Status != container.NoHealthcheck {
		details.Health = Health(health.Status)
		if len(health.Log) > 0 {
			details.LastProbe = strings.TrimSpace(health.Log[len(health.Log)-1].Output)
		}
	}
	for _, mount := range result.Container.Mounts {
		if strings.HasPrefix(mount.Destination, "/run/secrets/") {
			details.SecretFiles = append(details.SecretFiles, mount.Source)
		}
	}
	for _, entry := range config.Env {
		name, value, _ := strings.Cut(entry, "=")
		details.Env[name] = value
	}
	return details, nil
}

// WasStopped reports whether someone stopped a container that has exited, as far as the engine's
// short memory of events goes. A server that shuts down cleanly looks otherwise just like a job that finished.
func (e *Engine) WasStopped(ctx context.Context, id string, details Details) (bool, error) {
	if !details.FinishedAt.After(details.StartedAt) {
		return false, nil // it ended before the engine had noted its start
	}
	return call(ctx, e, queryTimeout, func(ctx context.Context, c *client.Client) (bool, error) {
		events := c.Events(ctx, client.EventsListOptions{
			Since:   details.StartedAt.Format(time.RFC3339Nano),
			Until:   details.FinishedAt.Format(time.RFC3339Nano),
			Filters: client.Filters{}.Add("container", id).Add("event", "kill"),
		})
		select {
		case <-events.Messages:
			return true, nil
		case err := <-events.Err:
			if errors.Is(err, io.EOF) {
				return false, nil
			}
			return false, err
		}
	})
}

// Stop stops a container, giving it its own stop timeout.
func (e *Engine) Stop(ctx context.Context, id string) error {
	_, err := call(ctx, e, actionTimeout, func(ctx context.Context, c *client.Client) (client.ContainerStopResult, error) {
		return c.ContainerStop(ctx, id, client.ContainerStopOptions{})
	})
	return err
}

// Start starts a container as it is.
func (e *Engine) Start(ctx context.Context, id string) error {
	_, err := call(ctx, e, actionTimeout, func(ctx context.Context, c *client.Client) (client.ContainerStartResult, error) {
		return c.ContainerStart(ctx, id, client.ContainerStartOptions{})
	})
	return err
}
