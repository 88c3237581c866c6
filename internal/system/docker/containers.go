package docker

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"arbiter/internal/system/disk"
	"arbiter/internal/system/sorting"
)

const (
	// ProjectLabel has the Compose name of a container, volume, network or image.
	ProjectLabel = "com.docker.compose.project"
	serviceLabel = "com.docker.compose.service"
)

// State is a container's state, as the engine spells it.
type State string

// The states that Arbiter tells apart.
const (
	Running    State = "running"
	Paused     State = "paused"
	Restarting State = "restarting"
	Exited     State = "exited"
	Created    State = "created"
)

// stateOf translates the states that only Podman has.
func stateOf(state container.ContainerState) State {
	switch state {
	case "stopped": // it has exited, and has not been cleaned up yet
		return Exited
	case "stopping":
		return Running
	case "configured", "initialized":
		return Created
	default:
		return State(state)
	}
}

// Up reports whether a container has been started and has not stopped.
func (s State) Up() bool { return s == Running || s == Paused || s == Restarting }

// Container is a container as the engine lists it. [Details] has what only an inspection gives.
type Container struct {
	ID      string
	Name    string
	Image   string
	ImageID string
	Command string
	State   State
	Status  string
	Created time.Time
	Labels  map[string]string
	Ports   []PublishedPort
	// Networks holds the container's address on each network. The addresses are zero while the container is stopped.
	Networks map[string]netip.Addr
	Mounts   []Mount

	realDir func() string
}

// PublishedPort is a host port that the engine forwards to a running container.
type PublishedPort struct {
	Protocol      string
	HostIP        netip.Addr
	HostPort      uint16
	ContainerPort uint16
}

// PlannedContainer returns a placeholder for the container that a Compose service does not have yet.
func PlannedContainer(project, service string) Container {
	return Container{Labels: map[string]string{ProjectLabel: project, serviceLabel: service}}
}

// Project is the container's Compose project name, if it has one.
func (c Container) Project() string { return c.Labels[ProjectLabel] }

// HasLabel reports whether the container has a label with exactly that value.
func (c Container) HasLabel(label, value string) bool {
	found, has := c.Labels[label]
	return has && found == value
}

// Service is the container's Compose service, if it has one.
func (c Container) Service() string { return c.Labels[serviceLabel] }

// WorkingDir is the directory of the Compose project that created the container.
func (c Container) WorkingDir() string { return c.Labels["com.docker.compose.project.working_dir"] }

// RealDir is WorkingDir with symbolic links resolved. It is cached, since each project checks each container.
func (c Container) RealDir() string {
	if c.realDir == nil {
		return c.WorkingDir()
	}
	return c.realDir()
}

// ComposeFiles returns the Compose files from which the container was created.
func (c Container) ComposeFiles() []string {
	return strings.Split(c.Labels["com.docker.compose.project.config_files"], ",")
}

// EnvFiles returns the env files that Compose was given with --env-file when it created the container.
func (c Container) EnvFiles() []string {
	return strings.FieldsFunc(c.Labels["com.docker.compose.project.environment_file"], func(r rune) bool { return r == ',' })
}

// OneOff reports whether "docker compose run" made the container.
func (c Container) OneOff() bool { return c.Labels["com.docker.compose.oneoff"] == "True" }

// Health reads the result of the container's health check from its Status, which saves an inspection.
func (c Container) Health() Health {
	for _, health := range []Health{Unhealthy, Starting, Healthy} { // as in "Up 2 seconds (health: starting)"
		if c.State == Running && strings.HasSuffix(c.Status, string(health)+")") {
			return health
		}
	}
	return ""
}

// Replica returns the container's number among those of its service, counting from 1.
func (c Container) Replica() int {
	number, _ := strconv.Atoi(c.Labels["com.docker.compose.container-number"])
	return max(number, 1)
}

// Condition is the condition of a depends_on entry.
type Condition string

// The conditions that wait for more than the start of the dependency.
const (
	IsHealthy Condition = "service_healthy"
	Completed Condition = "service_completed_successfully"
)

// DependsOn returns the service's depends_on entries as they were when the container was created.
func (c Container) DependsOn() map[string]Condition {
	services := map[string]Condition{}
	label := c.Labels["com.docker.compose.depends_on"] // as in "db:service_healthy:false,cache:service_started:false"
	for dependency := range strings.FieldsFuncSeq(label, func(r rune) bool { return r == ',' }) {
		parts := strings.Split(dependency+":", ":")
		services[parts[0]] = Condition(parts[1])
	}
	return services
}

// IsOn reports whether the container is on the named network, or will be when it starts.
func (c Container) IsOn(network string) bool {
	_, on := c.Networks[network]
	return on
}

// HasVolume reports whether the container mounts the named volume.
func (c Container) HasVolume(name string) bool {
	return slices.ContainsFunc(c.Mounts, func(m Mount) bool { return m.Type == VolumeMount && m.Source == name })
}

// ContainersWithLabel lists the containers whose label has that value, stopped ones included, sorted by name. It is never cached.
// Prefer it to Containers: with the containerd image store, Docker spends milliseconds on each container that it lists.
func (e *Client) ContainersWithLabel(ctx context.Context, label, value string) ([]Container, error) {
	listed, err := e.listMatching(ctx, client.Filters{}.Add("label", label+"="+value))
	// To Podman, an empty value matches every value.
	return slices.DeleteFunc(listed, func(c Container) bool { return !c.HasLabel(label, value) }), err
}

func (e *Client) listContainers(ctx context.Context) ([]Container, error) {
	return e.listMatching(ctx, nil)
}

func (e *Client) listMatching(ctx context.Context, filters client.Filters) ([]Container, error) {
	listed, err := call(ctx, e, queryTimeout, func(ctx context.Context, c *client.Client) (client.ContainerListResult, error) {
		return c.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: filters})
	})
	all := make([]Container, len(listed.Items))
	for i, item := range listed.Items {
		all[i] = fromSummary(item)
	}
	sorting.Sort(all, func(a, b Container) int { return strings.Compare(a.Name, b.Name) })
	if err != nil {
		return all, err
	}
	return all, e.addHealth(ctx, all)
}

func fromSummary(item container.Summary) Container {
	c := Container{
		ID: item.ID, Image: item.Image, ImageID: item.ImageID, Command: item.Command, State: stateOf(item.State),
		Status: item.Status, Created: time.Unix(item.Created, 0).UTC(), Labels: item.Labels,
	}
	dir := c.WorkingDir()
	c.realDir = sync.OnceValue(func() string { return disk.RealPath(dir) })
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
	for _, m := range item.Mounts {
		c.Mounts = append(c.Mounts, Mount{MountType(m.Type), cmp.Or(m.Name, hostPath(m.Source, c.Labels)), m.Destination, !m.RW})
	}
	sorting.Sort(c.Mounts, func(a, b Mount) int { return strings.Compare(a.Target, b.Target) })
	stopped := c.State == Exited || c.State == Created || item.State == "stopped" // Podman still lists such a container's ports
	for _, port := range item.Ports {
		if port.PublicPort != 0 && !stopped {
			hostIP := cmp.Or(port.IP, netip.IPv4Unspecified())
			c.Ports = append(c.Ports, PublishedPort{port.Type, hostIP, port.PublicPort, port.PrivatePort})
		}
	}
	sorting.Sort(c.Ports, func(a, b PublishedPort) int {
		return cmp.Or(cmp.Compare(a.HostPort, b.HostPort), strings.Compare(a.Protocol, b.Protocol), a.HostIP.Compare(b.HostIP))
	})
	return c
}

// Stop stops a container, giving it its own stop timeout.
func (e *Client) Stop(ctx context.Context, id string) error {
	_, err := call(ctx, e, actionTimeout, func(ctx context.Context, c *client.Client) (client.ContainerStopResult, error) {
		return c.ContainerStop(ctx, id, client.ContainerStopOptions{})
	})
	return err
}

// Start starts an existing container.
func (e *Client) Start(ctx context.Context, id string) error {
	_, err := call(ctx, e, actionTimeout, func(ctx context.Context, c *client.Client) (client.ContainerStartResult, error) {
		return c.ContainerStart(ctx, id, client.ContainerStartOptions{})
	})
	return err
}

// Pause freezes a container's processes. It tries to do so between two health checks,
// because a frozen health check makes the engine ignore every request about the container until the check times out.
func (e *Client) Pause(ctx context.Context, id string) error {
	const margin, maxWait = time.Second, 5 * time.Second
	for deadline := time.Now().Add(maxWait); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		d, err := e.Inspect(ctx, id)
		if err != nil || d.lastProbeAt.IsZero() || time.Since(d.lastProbeAt) < max(d.probeInterval-margin, d.probeInterval/4) {
			break
		}
	}
	_, err := call(ctx, e, queryTimeout, func(ctx context.Context, c *client.Client) (client.ContainerPauseResult, error) {
		return c.ContainerPause(ctx, id, client.ContainerPauseOptions{})
	})
	return err
}

// Unpause resumes a paused container. The engine reports it as unhealthy until its next health check.
func (e *Client) Unpause(ctx context.Context, id string) error {
	_, err := call(ctx, e, queryTimeout, func(ctx context.Context, c *client.Client) (client.ContainerUnpauseResult, error) {
		return c.ContainerUnpause(ctx, id, client.ContainerUnpauseOptions{})
	})
	return err
}

// AnyUp reports whether at least one of the containers is up.
func AnyUp(containers []Container) bool {
	return slices.ContainsFunc(containers, func(c Container) bool { return c.State.Up() })
}

// RemoveContainer stops and deletes a container, and leaves its volumes.
func (e *Client) RemoveContainer(ctx context.Context, id string) error {
	if err := e.Stop(ctx, id); err != nil {
		return err
	}
	_, err := call(ctx, e, actionTimeout, func(ctx context.Context, c *client.Client) (client.ContainerRemoveResult, error) {
		return c.ContainerRemove(ctx, id, client.ContainerRemoveOptions{})
	})
	return err
}
