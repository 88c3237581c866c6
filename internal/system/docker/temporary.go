package docker

import (
	"context"
	"io"
	"time"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"
)

const (
	temporaryLabel    = "arbiter.temporary"
	temporaryHostname = "arbiter-copy"
)

// TemporarySpec describes a container that has only a loopback network, and that cannot write outside itself.
// The engine deletes it, with its new volumes, when it ends.
type TemporarySpec struct {
	Name, Image string
	ExecSpec
	// Mounts are read-only, except for a volume with no Source, which is new and gets the image's files.
	Mounts []Mount
	// EmptyVolumes are the targets of further new volumes.
	EmptyVolumes []string
	ShmBytes     int64
	// Hosts are the names that lead to the loopback address.
	Hosts []string
	// Parent, if set, is the id of a container whose network, Hosts and processes this one shares. It then ends with that one.
	Parent string
}

// Temporary is a container that was started from a [TemporarySpec]. Its input ends if this process dies.
type Temporary struct {
	ID string
	// Wait ends the container's input, and returns its exit code once all its output has been written.
	Wait func() (exitCode int, err error)
	// Remove kills the container, and returns once it is gone.
	Remove func() error
}

// StartTemporary starts a temporary container, and copies what that prints to output.
func (e *Client) StartTemporary(ctx context.Context, spec TemporarySpec, output io.Writer) (Temporary, error) {
	// Creation ignores cancellation, which could leave a container whose id nobody knows.
	uncancelled := context.WithoutCancel(ctx)
	create := func(ctx context.Context, c *client.Client) (client.ContainerCreateResult, error) {
		return c.ContainerCreate(ctx, spec.options())
	}
	c, err := e.pingedClient(ctx)
	if err != nil {
		return Temporary{}, err
	}
	created, err := call(uncancelled, e, actionTimeout, create)
	if err != nil {
		return Temporary{}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	remove := func() error {
		cancel()
		return e.forceRemove(uncancelled, created.ID, true)
	}
	// The wait begins first, as the container may be gone as soon as it has started.
	exit := c.ContainerWait(ctx, created.ID, client.ContainerWaitOptions{Condition: container.WaitConditionNextExit})
	attached, err := e.attachAndStart(ctx, created.ID)
	if err != nil {
		_ = remove() // the first error says more
		return Temporary{}, err
	}
	context.AfterFunc(ctx, attached.Close)
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		_, _ = stdcopy.StdCopy(output, output, attached.Reader) // the exit code says how it ended
	}()
	wait := func() (int, error) {
		_ = attached.CloseWrite()
		select {
		case result := <-exit.Result:
			<-copied
			return int(result.StatusCode), nil
		case err := <-exit.Error:
			return 0, err
		}
	}
	return Temporary{ID: created.ID, Wait: wait, Remove: remove}, nil
}

func (spec TemporarySpec) options() client.ContainerCreateOptions {
	config := &container.Config{
		Image: spec.Image, Entrypoint: spec.Command, Env: spec.Env, User: spec.User, WorkingDir: spec.WorkDir,
		// An image that Compose has built has labels that would make the container look like one of that project.
		Labels:      map[string]string{temporaryLabel: "true", ProjectLabel: "", serviceLabel: ""},
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
		AttachStdin: true, AttachStdout: true, AttachStderr: true, OpenStdin: true, StdinOnce: true,
	}
	host := &container.HostConfig{
		AutoRemove: true, ShmSize: spec.ShmBytes, SecurityOpt: []string{"label=disable"}, LogConfig: container.LogConfig{Type: "none"},
	}
	if spec.Parent != "" {
		host.NetworkMode, host.PidMode = container.NetworkMode("container:"+spec.Parent), container.PidMode("container:"+spec.Parent)
	} else {
		host.NetworkMode, config.Hostname = "none", temporaryHostname
		for _, name := range append([]string{temporaryHostname}, spec.Hosts...) {
			host.ExtraHosts = append(host.ExtraHosts, name+":127.0.0.1")
		}
	}
	noCopy := &mount.VolumeOptions{NoCopy: true}
	for _, m := range spec.Mounts {
		each := mount.Mount{Type: mount.Type(m.Type), Source: m.Source, Target: m.Target, ReadOnly: m.Source != ""}
		if m.Type == BindMount {
			each.BindOptions = &mount.BindOptions{NonRecursive: true} // a mount inside it could stay writable
		} else if each.ReadOnly {
			each.VolumeOptions = noCopy
		}
		host.Mounts = append(host.Mounts, each)
	}
	for _, target := range spec.EmptyVolumes {
		host.Mounts = append(host.Mounts, mount.Mount{Type: mount.TypeVolume, Target: target, VolumeOptions: noCopy})
	}
	return client.ContainerCreateOptions{Name: spec.Name, Config: config, HostConfig: host}
}

// RemoveAbandoned removes each temporary container whose maker was killed between creating and starting it.
func (e *Client) RemoveAbandoned(ctx context.Context) error {
	all, err := e.Containers(ctx)
	if err != nil {
		return err
	}
	for _, c := range all {
		if c.Labels[temporaryLabel] == "" || c.State != Created || time.Since(c.Created) < actionTimeout {
			continue
		}
		if err := e.forceRemove(ctx, c.ID, true); err != nil {
			return err
		}
	}
	return nil
}

// ImageCommand returns an image's entry point and command. The error is fault.NotFound if the engine has no such image.
func (e *Client) ImageCommand(ctx context.Context, name string) (entrypoint, command []string, err error) {
	image, err := call(ctx, e, queryTimeout, func(ctx context.Context, c *client.Client) (client.ImageInspectResult, error) {
		return c.ImageInspect(ctx, name)
	})
	if err != nil || image.Config == nil {
		return nil, nil, err
	}
	return image.Config.Entrypoint, image.Config.Cmd, nil
}
