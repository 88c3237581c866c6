package docker

import (
	"context"
	"io"

	"github.com/moby/moby/client"
)

// Platform is the engine's system and processor, in Go's words, as in "linux" and "arm64".
func (e *Engine) Platform(ctx context.Context) (system, processor string, err error) {
	version, err := call(ctx, e, queryTimeout, func(ctx context.Context, c *client.Client) (client.ServerVersionResult, error) {
		return c.ServerVersion(ctx, client.ServerVersionOptions{})
	})
	return version.Os, version.Arch, err
}

// ImageID resolves a name. The error is fault.NotFound if the engine has no such image.
func (e *Engine) ImageID(ctx context.Context, name string) (string, error) {
	image, err := call(ctx, e, queryTimeout, func(ctx context.Context, c *client.Client) (client.ImageInspectResult, error) {
		return c.ImageInspect(ctx, name)
	})
	return image.ID, err
}

// ImportImage makes an image of a tar archive. A failure may show only in that there is no such image afterwards.
func (e *Engine) ImportImage(ctx context.Context, name string, archive io.Reader, changes ...string) error {
	_, err := call(ctx, e, actionTimeout, func(ctx context.Context, c *client.Client) (int64, error) {
		progress, err := c.ImageImport(ctx, client.ImageImportSource{Source: archive, SourceName: "-"}, name, client.ImageImportOptions{Changes: changes})
		if err != nil {
			return 0, err
		}
		defer progress.Close()
		return io.Copy(io.Discard, progress)
	})
	return err
}

// ImagesLabelled lists the ids of the images that have a label.
func (e *Engine) ImagesLabelled(ctx context.Context, label string) ([]string, error) {
	listed, err := call(ctx, e, queryTimeout, func(ctx context.Context, c *client.Client) (client.ImageListResult, error) {
		return c.ImageList(ctx, client.ImageListOptions{Filters: client.Filters{}.Add("label", label)})
	})
	var ids []string
	for _, image := range listed.Items {
		ids = append(ids, image.ID)
	}
	return ids, err
}

// RemoveImage deletes an image. The engine refuses if a container has it.
func (e *Engine) RemoveImage(ctx context.Context, id string) error {
	_, err := call(ctx, e, actionTimeout, func(ctx context.Context, c *client.Client) (client.ImageRemoveResult, error) {
		return c.ImageRemove(ctx, id, client.ImageRemoveOptions{})
	})
	return err
}
