// Package docker talks to a Docker engine. Every call has a deadline, so a hanging engine never hangs Arbiter.
//
// Services are given an [Engine]. A stored step holds only an [Endpoint], and gets its Engine from [Open], which uses the
// [Connector] in the context. [Client] is the real implementation, and testkit/fakeengine is the one for planner tests.
package docker

import (
	"context"
	"errors"
	"io"
	"net/netip"
	"time"

	"github.com/moby/moby/client"
)

// Engine is everything that Arbiter asks of a Docker engine. The methods are documented on [Client].
type Engine interface {
	ContainerReader
	ContainerController
	ContainerFiles
	VolumeStore
	NetworkStore
	ImageStore
	SystemReader

	// Endpoint returns the engine's address, which a plan stores in its steps.
	Endpoint() Endpoint
	// Close drops idle connections.
	Close()
}

// ContainerReader lists and inspects containers, and changes nothing.
type ContainerReader interface {
	Containers(ctx context.Context) ([]Container, error)
	ContainersWithLabel(ctx context.Context, label, value string) ([]Container, error)
	Inspect(ctx context.Context, id string) (Details, error)
	ChangedPaths(ctx context.Context, id string) ([]string, error)
	WasStopped(ctx context.Context, id string, details Details) (bool, error)
	StopHistory(ctx context.Context, id string, details Details) (stopped, remembered bool, err error)
	Logs(ctx context.Context, id string, details Details, query LogQuery, emit func(LogLine)) error
	Stats(ctx context.Context, id string) (Stats, error)
	Memory(ctx context.Context, id string) (uint64, error)
	CPUTime(ctx context.Context, id string) (time.Duration, error)
	Cat(ctx context.Context, id string, paths ...string) ([]byte, error)
}

// ContainerController starts, stops and removes containers.
type ContainerController interface {
	Start(ctx context.Context, id string) error
	Stop(ctx context.Context, id string) error
	Pause(ctx context.Context, id string) error
	Unpause(ctx context.Context, id string) error
	RemoveContainer(ctx context.Context, id string) error
	ForceRemove(ctx context.Context, id string) error
	Exec(ctx context.Context, id string, spec ExecSpec, streams Streams) (exitCode int, err error)
	StartWorker(ctx context.Context, spec WorkerSpec) (*Worker, error)
	StartTemporary(ctx context.Context, spec TemporarySpec, output io.Writer) (Temporary, error)
	RemoveAbandoned(ctx context.Context) error
}

// ContainerFiles reads and writes the files of containers, which need not run.
type ContainerFiles interface {
	LayerChanges(ctx context.Context, id string) (LayerChanges, error)
	CopyFrom(ctx context.Context, id, path string, read func(io.Reader) error) error
	CopyTo(ctx context.Context, id string, write func(io.Writer) error) error
	WithImageFiles(ctx context.Context, image string, labels map[string]string, use func(id string) error) error
}

// VolumeStore manages an engine's volumes.
type VolumeStore interface {
	Volumes(ctx context.Context) ([]Volume, error)
	CreateVolume(ctx context.Context, v Volume) error
	RemoveVolume(ctx context.Context, name string) error
}

// NetworkStore manages an engine's networks.
type NetworkStore interface {
	Networks(ctx context.Context) ([]Network, error)
	RemoveNetwork(ctx context.Context, id string) error
	CreateLink(ctx context.Context, link ServiceLink, subnet netip.Prefix) error
	ConnectNetwork(ctx context.Context, name, containerID string, aliases []string) error
	DisconnectNetwork(ctx context.Context, name, containerID string) error
	AddressPools(ctx context.Context) ([]AddressPool, error)
}

// ImageStore manages an engine's images.
type ImageStore interface {
	Images(ctx context.Context) ([]Image, error)
	ImageID(ctx context.Context, name string) (string, error)
	ImageCommand(ctx context.Context, name string) (entrypoint, command []string, err error)
	ImageTimes(ctx context.Context, name string) (ImageTimes, error)
	HasTriggers(ctx context.Context, name string) (bool, error)
	TagImage(ctx context.Context, id, name string) error
	ImportImage(ctx context.Context, name string, archive io.Reader, changes ...string) error
	RemoveImage(ctx context.Context, id string) error
}

// SystemReader reports on the engine as a whole.
type SystemReader interface {
	Version(ctx context.Context) (Version, error)
	Capabilities(ctx context.Context) (Capabilities, error)
	BuildVariables(ctx context.Context) map[string]string
	ClockOffset(ctx context.Context) time.Duration
	Events(ctx context.Context, since time.Time) ([]Event, error)
	DiskUsage(ctx context.Context) (DiskUsage, map[string]int64, error)
	VolumeSizes(ctx context.Context) (map[string]int64, error)
}

// A Connector returns the engine at an endpoint. [Connect] is the real one.
type Connector func(Endpoint) Engine

type connectorKey struct{}

// WithConnector returns a context in which [Open] uses connect.
// It is applied, through change.Service.StepContext, before any method of a step runs,
// because a step is plain data and cannot hold an Engine.
func WithConnector(ctx context.Context, connect Connector) context.Context {
	return context.WithValue(ctx, connectorKey{}, connect)
}

// Open returns the engine at an endpoint, which the caller must close.
// If the context has no [Connector], every call to that engine fails, so that a test cannot reach a real engine by accident.
func Open(ctx context.Context, endpoint Endpoint) Engine {
	connect, _ := ctx.Value(connectorKey{}).(Connector)
	if connect == nil {
		return Failing(endpoint, errors.New("open the Docker engine: the context has no connector (see docker.WithConnector)"))
	}
	return connect(endpoint)
}

// Failing returns an engine that answers every request with err.
func Failing(endpoint Endpoint, err error) Engine {
	return &Client{endpoint: endpoint, client: func() (*client.Client, error) { return nil, err }}
}
