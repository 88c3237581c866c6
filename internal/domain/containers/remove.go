package containers

import (
	"context"
	"fmt"
	"slices"
	"time"

	"arbiter/internal/change"
	"arbiter/internal/system/docker"
)

// Resource is a kind of thing on an engine.
type Resource string

// The resources that can be removed.
const (
	ContainerResource Resource = "container"
	NetworkResource   Resource = "network"
	VolumeResource    Resource = "volume"
)

// Remove deletes the very container, network or volume that a plan saw.
type Remove struct {
	Endpoint docker.Endpoint `json:"endpoint"`
	What     Resource        `json:"what"`
	// ID is the engine's id. A volume has none, so its time of creation stands in.
	ID   string `json:"id"`
	Name string `json:"name"`
}

// Kind implements change.Step.
func (Remove) Kind() string { return "resource.remove/1" }

// Describe implements change.Step.
func (r Remove) Describe() change.Description {
	d := change.Description{Title: fmt.Sprintf("Remove the %s %s", r.What, r.Name), Risk: change.HighRisk, Patience: 10 * time.Second}
	switch r.What {
	case VolumeResource:
		d.Risk, d.Losses = change.Destructive, []string{"All data in " + r.Name + " is deleted for good"}
	case ContainerResource:
		d.Losses = []string{r.Name + " is gone, with whatever it wrote outside volumes"}
	case NetworkResource:
	}
	return d
}

func (r Remove) exists(ctx context.Context, engine *docker.Engine) (bool, error) {
	switch r.What {
	case VolumeResource:
		all, err := engine.Volumes(ctx)
		return slices.ContainsFunc(all, func(v docker.Volume) bool { return v.Name == r.Name && v.Created == r.ID }), err
	case NetworkResource:
		all, err := engine.Networks(ctx)
		return slices.ContainsFunc(all, func(n docker.Network) bool { return n.ID == r.ID }), err
	default:
		all, err := engine.Containers(ctx)
		return slices.ContainsFunc(all, func(c docker.Container) bool { return c.ID == r.ID }), err
	}
}

// Ready implements change.Step.
func (r Remove) Ready(ctx context.Context, _ []change.Step) error {
	engine := docker.Connect(r.Endpoint)
	defer engine.Close()
	_, err := r.exists(ctx, engine)
	return err
}

// Apply implements change.Step.
func (r Remove) Apply(ctx context.Context, _ *change.Run) error {
	engine := docker.Connect(r.Endpoint)
	defer engine.Close()
	if exists, err := r.exists(ctx, engine); !exists {
		return err
	}
	switch r.What {
	case VolumeResource:
		return engine.RemoveVolume(ctx, r.Name)
	case NetworkResource:
		return engine.RemoveNetwork(ctx, r.ID)
	default:
		return engine.RemoveContainer(ctx, r.ID)
	}
}

// Verify implements change.Step.
func (r Remove) Verify(ctx context.Context, _ *change.Run) ([]string, error) {
	engine := docker.Connect(r.Endpoint)
	defer engine.Close()
	exists, err := r.exists(ctx, engine)
	if exists {
		return nil, change.NotYet("the %s %s is still there", r.What, r.Name)
	}
	return []string{fmt.Sprintf("the %s %s is gone", r.What, r.Name)}, err
}

// Inverse implements change.Step.
func (Remove) Inverse() []change.Step { return nil }
