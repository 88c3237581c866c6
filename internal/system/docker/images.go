package docker

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/distribution/reference"
	"github.com/moby/moby/client"

	"arbiter/internal/system/sorting"
)

// Image is one of the engine's images.
type Image struct {
	ID      string
	Tags    []string
	Bytes   int64
	Created time.Time
	Labels  map[string]string
}

// ShortID shortens an id as the docker CLI does.
func ShortID(id string) string { return fmt.Sprintf("%.12s", strings.TrimPrefix(id, "sha256:")) }

// Name returns the image's first name, or else its first build tag, or else its short id.
func (i Image) Name() string { return slices.Concat(i.Names(), i.Tags, []string{ShortID(i.ID)})[0] }

// BuiltFor returns the Compose project and service that the image was first built for.
// They are empty if Compose did not build it, or did so without BuildKit.
func (i Image) BuiltFor() (project, service string) {
	return i.Labels[ProjectLabel], i.Labels[serviceLabel]
}

// IsClassicBuild reports whether Compose built the image without BuildKit.
func (i Image) IsClassicBuild() bool {
	return i.Labels["com.docker.compose.image.builder"] == "classic"
}

// HasTag reports whether a name, in any spelling that Docker accepts, is one of the image's tags.
func (i Image) HasTag(name string) bool { return slices.Contains(i.Tags, NormalizeTag(name)) }

// NormalizeTag spells an image's name as listings do, such as "postgres:latest" for "docker.io/library/postgres".
func NormalizeTag(name string) string {
	parsed, err := reference.ParseNormalizedNamed(name)
	if err != nil {
		return name
	}
	return reference.FamiliarString(reference.TagNameOnly(parsed))
}

// Images lists the images, sorted by name.
func (e *Client) Images(ctx context.Context) ([]Image, error) {
	listed, err := call(ctx, e, queryTimeout, func(ctx context.Context, c *client.Client) (client.ImageListResult, error) {
		return retryDuringRemoval(func() (client.ImageListResult, error) { return c.ImageList(ctx, client.ImageListOptions{}) })
	})
	all := make([]Image, len(listed.Items))
	for i, item := range listed.Items {
		all[i] = Image{item.ID, listedTags(item.RepoTags), item.Size, time.Unix(item.Created, 0).UTC(), item.Labels}
	}
	sorting.Sort(all, func(a, b Image) int { return strings.Compare(a.Name(), b.Name()) })
	return all, err
}

// listedTags sorts an image's tags, and spells them as Docker does. Podman includes the default registry.
func listedTags(reported []string) []string {
	var tags []string
	for _, tag := range reported {
		if strings.HasPrefix(tag, "docker.io/") {
			tag = NormalizeTag(tag)
		}
		if tag != "<none>:<none>" {
			tags = append(tags, tag)
		}
	}
	slices.Sort(tags)
	return tags
}

// ImageID returns the id of the named image. The error is fault.NotFound if the engine has no such image.
func (e *Client) ImageID(ctx context.Context, name string) (string, error) {
	image, err := call(ctx, e, queryTimeout, func(ctx context.Context, c *client.Client) (client.ImageInspectResult, error) {
		return c.ImageInspect(ctx, name)
	})
	return image.ID, err
}

// ImageTimes say when an image was built.
type ImageTimes struct {
	// Created stays the same when a later build finds every step in its cache.
	Created time.Time
	// Tagged is when the image was last given a name, as every build does. It is zero if the engine does not record that.
	Tagged time.Time
}

// ImageTimes returns the times of the named image. The error is fault.NotFound if the engine has no such image.
func (e *Client) ImageTimes(ctx context.Context, name string) (ImageTimes, error) {
	image, err := call(ctx, e, queryTimeout, func(ctx context.Context, c *client.Client) (client.ImageInspectResult, error) {
		return c.ImageInspect(ctx, name)
	})
	created, _ := time.Parse(time.RFC3339Nano, image.Created) // an image need not say
	return ImageTimes{Created: created, Tagged: image.Metadata.LastTagTime}, err
}

// HasTriggers reports whether the named image has ONBUILD instructions, which run in each build that starts from it.
func (e *Client) HasTriggers(ctx context.Context, name string) (bool, error) {
	image, err := call(ctx, e, queryTimeout, func(ctx context.Context, c *client.Client) (client.ImageInspectResult, error) {
		return c.ImageInspect(ctx, name)
	})
	return image.Config != nil && len(image.Config.OnBuild) > 0, err
}

// TagImage gives an image a name, which it takes away from any other image.
func (e *Client) TagImage(ctx context.Context, id, name string) error {
	_, err := call(ctx, e, actionTimeout, func(ctx context.Context, c *client.Client) (client.ImageInspectResult, error) {
		_, err := c.ImageTag(ctx, client.ImageTagOptions{Source: id, Target: name})
		return client.ImageInspectResult{}, err
	})
	return err
}

// ImportImage creates an image from a tar archive.
// The engine may report a failure only in its progress stream, which is discarded, so check that the image then exists.
func (e *Client) ImportImage(ctx context.Context, name string, archive io.Reader, changes ...string) error {
	_, err := call(ctx, e, actionTimeout, func(ctx context.Context, c *client.Client) (int64, error) {
		source := client.ImageImportSource{Source: archive, SourceName: "-"}
		progress, err := c.ImageImport(ctx, source, name, client.ImageImportOptions{Changes: changes})
		if err != nil {
			return 0, err
		}
		defer progress.Close()
		return io.Copy(io.Discard, progress)
	})
	return err
}

// RemoveImage deletes a tag, and the image too if that was its last tag. The engine refuses if a container uses it.
// As with "docker rmi", the untagged images of its build steps go with it.
func (e *Client) RemoveImage(ctx context.Context, id string) error {
	_, err := call(ctx, e, actionTimeout, func(ctx context.Context, c *client.Client) (client.ImageRemoveResult, error) {
		return c.ImageRemove(ctx, id, client.ImageRemoveOptions{PruneChildren: true})
	})
	return err
}
