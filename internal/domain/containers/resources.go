package containers

import (
	"context"
	"time"

	"arbiter/internal/system/docker"
)

// usersOf returns the names of the containers, running or not, for which uses is true.
func usersOf(all []docker.Container, uses func(docker.Container) bool) []string {
	var names []string
	for _, c := range all {
		if uses(c) {
			names = append(names, c.Name)
		}
	}
	return names
}

// Image is an image as callers see it.
type Image struct {
	ID      string    `json:"id"`
	Tags    []string  `json:"tags"`
	Bytes   int64     `json:"bytes"`
	Created time.Time `json:"created"`
	UsedBy  []string  `json:"used_by"`
}

// Images lists the engine's images.
func (s *Service) Images(ctx context.Context) ([]Image, error) {
	containers, err := s.Engine.Containers(ctx)
	if err != nil {
		return nil, err
	}
	listed, err := s.Engine.Images(ctx)
	all := make([]Image, len(listed))
	for i, image := range listed {
		users := usersOf(containers, func(c docker.Container) bool { return c.ImageID == image.ID })
		all[i] = Image{ID: image.ID, Tags: image.Tags, Bytes: image.Bytes, Created: image.Created, UsedBy: users}
	}
	return all, err
}

// Volume is a volume as callers see it.
type Volume struct {
	Name           string `json:"name"`
	Driver         string `json:"driver"`
	ComposeProject string `json:"compose_project"`
	// Bytes is absent if the engine cannot measure it.
	Bytes  *int64   `json:"bytes,omitempty"`
	UsedBy []string `json:"used_by"`
}

// Volumes lists the engine's volumes with their sizes. The engine can take a while to measure them.
func (s *Service) Volumes(ctx context.Context) ([]Volume, error) {
	containers, err := s.Engine.Containers(ctx)
	if err != nil {
		return nil, err
	}
	sizes, _ := s.Engine.VolumeSizes(ctx) // after an error, the sizes are left out
	listed, err := s.Engine.Volumes(ctx)
	all := make([]Volume, len(listed))
	for i, v := range listed {
		users := usersOf(containers, func(c docker.Container) bool { return c.HasVolume(v.Name) })
		all[i] = Volume{Name: v.Name, Driver: v.Driver, ComposeProject: v.Project, UsedBy: users}
		if size, known := sizes[v.Name]; known {
			all[i].Bytes = &size
		}
	}
	return all, err
}

// Network is a network as callers see it.
type Network struct {
	ID             string   `json:"id"`
	Name           string   `json:"name"`
	Driver         string   `json:"driver"`
	ComposeProject string   `json:"compose_project"`
	Subnets        []string `json:"subnets"`
	Members        []string `json:"members"`
}

// Networks lists the engine's networks.
func (s *Service) Networks(ctx context.Context) ([]Network, error) {
	containers, err := s.Engine.Containers(ctx)
	if err != nil {
		return nil, err
	}
	listed, err := s.Engine.Networks(ctx)
	all := make([]Network, len(listed))
	for i, n := range listed {
		subnets := make([]string, len(n.Subnets))
		for j, subnet := range n.Subnets {
			subnets[j] = subnet.String()
		}
		members := usersOf(containers, func(c docker.Container) bool {
			_, attached := c.Networks[n.Name]
			return attached
		})
		all[i] = Network{ID: n.ID, Name: n.Name, Driver: n.Driver, ComposeProject: n.Project, Subnets: subnets, Members: members}
	}
	return all, err
}
