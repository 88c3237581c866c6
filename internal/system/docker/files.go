package docker

import (
	"bufio"
	"context"
	"errors"
	"io"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
)

// copyTimeout allows for a large database.
const copyTimeout = time.Hour

// LayerChanges are the paths in which a container's files differ from its image's, as "docker diff" lists them.
type LayerChanges struct{ Added, Modified, Deleted []string }

// LayerChanges lists what a container has added, modified and deleted outside its mounts.
func (e *Client) LayerChanges(ctx context.Context, id string) (LayerChanges, error) {
	return e.layerChanges(ctx, id, actionTimeout)
}

func (e *Client) layerChanges(ctx context.Context, id string, timeout time.Duration) (changes LayerChanges, err error) {
	result, err := call(ctx, e, timeout, func(ctx context.Context, c *client.Client) (client.ContainerDiffResult, error) {
		return c.ContainerDiff(ctx, id, client.ContainerDiffOptions{})
	})
	for _, each := range result.Changes {
		switch each.Kind {
		case container.ChangeAdd:
			changes.Added = append(changes.Added, each.Path)
		case container.ChangeDelete:
			changes.Deleted = append(changes.Deleted, each.Path)
		default:
			changes.Modified = append(changes.Modified, each.Path)
		}
	}
	return changes, err
}

// CopyFrom passes read a tar archive of a path in a container, which need not run. The archive's names begin with the path's
// last element, and it includes what is mounted below the path. read may stop early. The error is fault.NotFound if there is
// no such path.
func (e *Client) CopyFrom(ctx context.Context, id, path string, read func(io.Reader) error) error {
	_, err := call(ctx, e, copyTimeout, func(ctx context.Context, c *client.Client) (client.CopyFromContainerResult, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		result, err := c.CopyFromContainer(ctx, id, client.CopyFromContainerOptions{SourcePath: path})
		if err != nil {
			return result, err
		}
		defer result.Content.Close()
		defer cancel() // first, so that closing does not wait for the rest of the archive
		return result, read(result.Content)
	})
	return err
}

// CopyTo unpacks the tar archive that write produces at the root of a container, which need not run. An entry replaces whatever
// is at its path, except that a directory is merged with a directory. Paths below a mount are written to that mount.
func (e *Client) CopyTo(ctx context.Context, id string, write func(io.Writer) error) error {
	archive, sink := io.Pipe()
	written := make(chan error, 1)
	go func() {
		buffered := bufio.NewWriterSize(sink, 1<<20)
		err := write(buffered)
		if err == nil {
			err = buffered.Flush()
		}
		sink.CloseWithError(err)
		written <- err
	}()
	_, err := call(ctx, e, copyTimeout, func(ctx context.Context, c *client.Client) (client.CopyToContainerResult, error) {
		options := client.CopyToContainerOptions{DestinationPath: "/", Content: archive, AllowOverwriteDirWithFile: true}
		return c.CopyToContainer(ctx, id, options)
	})
	_ = archive.Close()
	if writeErr := <-written; writeErr != nil && !errors.Is(writeErr, io.ErrClosedPipe) {
		return writeErr
	}
	return err
}

// WithImageFiles passes use the id of a container that is never started, so that an image's files can be copied from it.
// It then removes the container.
func (e *Client) WithImageFiles(ctx context.Context, image string, labels map[string]string, use func(id string) error) error {
	// Creation ignores cancellation, which could leave a container whose id nobody knows.
	uncancelled := context.WithoutCancel(ctx)
	create := func(ctx context.Context, c *client.Client) (client.ContainerCreateResult, error) {
		return c.ContainerCreate(ctx, client.ContainerCreateOptions{
			Config:     &container.Config{Image: image, Entrypoint: []string{"/never-started"}, Labels: labels},
			HostConfig: &container.HostConfig{NetworkMode: "none"},
		})
	}
	created, err := call(uncancelled, e, actionTimeout, create)
	if err != nil {
		return err
	}
	remove := func(ctx context.Context, c *client.Client) (client.ContainerRemoveResult, error) {
		return c.ContainerRemove(ctx, created.ID, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
	}
	defer call(uncancelled, e, actionTimeout, remove) //nolint:errcheck // its labels let a later clean-up find it
	return use(created.ID)
}
