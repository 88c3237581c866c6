package helper

import (
	"context"
	"errors"
	"time"

	"arbiter/internal/system/docker"
)

// RemoveOwnedBy removes an owner's helper containers. After Arbiter is killed, its helper may still be exiting, or
// may have been created and never started.
func RemoveOwnedBy(ctx context.Context, engine docker.Engine, owner string) error {
	owned, err := engine.ContainersWithLabel(ctx, label, owner)
	for _, c := range owned {
		err = errors.Join(err, engine.ForceRemove(ctx, c.ID))
	}
	return err
}

// Unused lists the helper containers that are not running and are older than idleTimeout, and the helper images of
// other builds of Arbiter. With ownImage it lists this build's too. A build imports its image again if it needs it.
func Unused(ctx context.Context, engine docker.Engine, ownImage bool) (containers, images []string, err error) {
	binary, err := findBinary(ctx, engine)
	if err != nil {
		return nil, nil, err
	}
	all, err := engine.Containers(ctx)
	if err != nil {
		return nil, nil, err
	}
	listed, err := engine.Images(ctx)
	for _, image := range listed {
		isOwn := image.HasTag(binary.image) || image.HasTag("localhost/"+binary.image) // as Podman can be set to name it
		if HasLabel(image.Labels) && (ownImage || !isOwn) {
			images = append(images, image.ID)
		}
	}
	for _, c := range all {
		if IsContainer(c) && !c.State.Up() && time.Since(c.Created) > idleTimeout {
			containers = append(containers, c.ID)
		}
	}
	return containers, images, err
}

// Prune removes the containers and images that Unused lists.
func Prune(ctx context.Context, engine docker.Engine, ownImage bool) error {
	containers, images, err := Unused(ctx, engine, ownImage)
	for _, id := range containers {
		err = errors.Join(err, engine.ForceRemove(ctx, id))
	}
	for _, id := range images {
		_ = engine.RemoveImage(ctx, id) // this fails if another Arbiter is using the image, which then stays
	}
	return err
}
