// Package fakeengine is an in-memory docker.Engine for testing planners. It lists and inspects what a test has put in it.
// Any request that would change something, or that needs a real container, fails with [ErrUnsupported].
//
//	engine := fakeengine.New()
//	engine.Add(fakeengine.ComposeContainer("shop", "db", dir))
//	plan := ... // from a service that was given engine
//	err := plan.Ready(engine.Context(t.Context()))
package fakeengine

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"arbiter/internal/fault"
	"arbiter/internal/system/docker"
)

// ErrUnsupported is the answer to every request that the fake does not implement.
var ErrUnsupported = errors.New("the fake engine only lists and inspects; test this on a real engine")

// Container is a container with everything that the engine can report about it.
type Container struct {
	docker.Container
	// Details is the answer to Inspect. Its State is always taken from the listing.
	Details docker.Details
	// WrittenPaths are the files that the container has written outside its mounts.
	WrittenPaths []string
	// StoppedByUser means that the container was told to stop, and did not exit by itself.
	StoppedByUser bool
	// ExitForgotten means that the engine's events no longer say how the container ended.
	ExitForgotten bool
	MemoryBytes   uint64
	CPUTime       time.Duration
}

// ComposeContainer returns the running first replica of a service, labelled as Compose would for dir/compose.yaml.
func ComposeContainer(project, service, dir string, mounts ...docker.Mount) Container {
	name := project + "-" + service + "-1"
	return Container{Container: docker.Container{
		ID: fmt.Sprintf("%x", sha256.Sum256([]byte(name))), Name: name, State: docker.Running, Mounts: mounts,
		Labels: map[string]string{
			"com.docker.compose.project":              project,
			"com.docker.compose.service":              service,
			"com.docker.compose.container-number":     "1",
			"com.docker.compose.oneoff":               "False",
			"com.docker.compose.project.working_dir":  dir,
			"com.docker.compose.project.config_files": filepath.Join(dir, "compose.yaml"),
		},
	}}
}

// Engine implements docker.Engine. A test may change its lists between calls, but not during one.
type Engine struct {
	// Engine answers every request that the fake does not, with ErrUnsupported.
	docker.Engine

	ContainerList []Container
	VolumeList    []docker.Volume
	NetworkList   []docker.Network
	ImageList     []docker.Image
	// Pools are the address pools, or nil for the default ones.
	Pools []docker.AddressPool
	// VolumeBytes has the size of each volume that the engine can measure.
	VolumeBytes map[string]int64
	// Can is the answer to Capabilities.
	Can docker.Capabilities
}

// New returns an empty engine. Its endpoint looks local, and nothing listens there.
func New() *Engine {
	return &Engine{Engine: docker.Failing(docker.Endpoint{Host: "unix:///nonexistent/fake-engine.sock"}, ErrUnsupported)}
}

// Add adds containers to the engine.
func (e *Engine) Add(containers ...Container) {
	e.ContainerList = append(e.ContainerList, containers...)
}

// Connect is a docker.Connector that returns the fake for any endpoint.
func (e *Engine) Connect(docker.Endpoint) docker.Engine { return e }

// Context returns a context in which steps reach the fake.
func (e *Engine) Context(ctx context.Context) context.Context {
	return docker.WithConnector(ctx, e.Connect)
}

func sortedBy[T any](items []T, name func(T) string) []T {
	return slices.SortedFunc(slices.Values(items), func(a, b T) int { return strings.Compare(name(a), name(b)) })
}

// Containers implements docker.Engine.
func (e *Engine) Containers(context.Context) ([]docker.Container, error) {
	var all []docker.Container
	for _, c := range e.ContainerList {
		all = append(all, c.Container)
	}
	return sortedBy(all, func(c docker.Container) string { return c.Name }), nil
}

// ContainersWithLabel implements docker.Engine.
func (e *Engine) ContainersWithLabel(ctx context.Context, label, value string) ([]docker.Container, error) {
	all, err := e.Containers(ctx)
	return slices.DeleteFunc(all, func(c docker.Container) bool { return !c.HasLabel(label, value) }), err
}

func (e *Engine) find(id string) (Container, error) {
	for _, c := range e.ContainerList {
		if c.ID == id || c.Name == id {
			c.Details.State = c.State
			return c, nil
		}
	}
	return Container{}, fault.New(fault.NotFound, "no such container: %s", id)
}

// Inspect implements docker.Engine.
func (e *Engine) Inspect(_ context.Context, id string) (docker.Details, error) {
	c, err := e.find(id)
	return c.Details, err
}

// ChangedPaths implements docker.Engine.
func (e *Engine) ChangedPaths(_ context.Context, id string) ([]string, error) {
	c, err := e.find(id)
	return slices.Sorted(slices.Values(c.WrittenPaths)), err
}

// WasStopped implements docker.Engine.
func (e *Engine) WasStopped(_ context.Context, id string, _ docker.Details) (bool, error) {
	c, err := e.find(id)
	return c.StoppedByUser, err
}

// StopHistory implements docker.Engine.
func (e *Engine) StopHistory(_ context.Context, id string, _ docker.Details) (stopped, remembered bool, err error) {
	c, err := e.find(id)
	return c.StoppedByUser, !c.ExitForgotten, err
}

// Memory implements docker.Engine.
func (e *Engine) Memory(_ context.Context, id string) (uint64, error) {
	c, err := e.find(id)
	return c.MemoryBytes, err
}

// CPUTime implements docker.Engine.
func (e *Engine) CPUTime(_ context.Context, id string) (time.Duration, error) {
	c, err := e.find(id)
	return c.CPUTime, err
}

// Capabilities implements docker.Engine.
func (e *Engine) Capabilities(context.Context) (docker.Capabilities, error) { return e.Can, nil }

// VolumeSizes implements docker.Engine.
func (e *Engine) VolumeSizes(context.Context) (map[string]int64, error) { return e.VolumeBytes, nil }

// Volumes implements docker.Engine.
func (e *Engine) Volumes(context.Context) ([]docker.Volume, error) {
	return sortedBy(e.VolumeList, func(v docker.Volume) string { return v.Name }), nil
}

// Networks implements docker.Engine.
func (e *Engine) Networks(context.Context) ([]docker.Network, error) {
	return sortedBy(e.NetworkList, func(n docker.Network) string { return n.Name }), nil
}

// Images implements docker.Engine.
func (e *Engine) Images(context.Context) ([]docker.Image, error) {
	return sortedBy(e.ImageList, docker.Image.Name), nil
}

// ImageTimes implements docker.Engine. Each image was tagged when it was created.
func (e *Engine) ImageTimes(_ context.Context, name string) (docker.ImageTimes, error) {
	for _, image := range e.ImageList {
		if image.ID == name || image.HasTag(name) {
			return docker.ImageTimes{Created: image.Created, Tagged: image.Created}, nil
		}
	}
	return docker.ImageTimes{}, fault.New(fault.NotFound, "no such image: %s", name)
}

// HasTriggers implements docker.Engine. No image has any.
func (e *Engine) HasTriggers(context.Context, string) (bool, error) { return false, nil }

// ImageID implements docker.Engine.
func (e *Engine) ImageID(_ context.Context, name string) (string, error) {
	for _, image := range e.ImageList {
		if image.ID == name || image.HasTag(name) {
			return image.ID, nil
		}
	}
	return "", fault.New(fault.NotFound, "no such image: %s", name)
}

// AddressPools implements docker.Engine.
func (e *Engine) AddressPools(context.Context) ([]docker.AddressPool, error) {
	if e.Pools == nil {
		return docker.DefaultAddressPools(), nil
	}
	return e.Pools, nil
}
