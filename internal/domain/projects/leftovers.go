package projects

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"arbiter/internal/change"
	"arbiter/internal/domain/containers"
	"arbiter/internal/fault"
	"arbiter/internal/system/compose"
	"arbiter/internal/system/docker"
)

// Clear is the action that removes leftovers.
const Clear change.Action = "clear"

// Leftover is what the engine still has of a checkout whose directory is gone.
type Leftover struct {
	Name       string   `json:"name"`
	Path       string   `json:"path"`
	Containers []string `json:"containers"`
	Networks   []string `json:"networks"`
	Volumes    []string `json:"volumes"`

	steps   []containers.Remove
	volumes []docker.Volume
}

// Leftovers lists what deleted checkouts have left behind.
func (s *Service) Leftovers(ctx context.Context) ([]Leftover, error) {
	view, err := s.survey(ctx, nil, nil, "")
	if err != nil {
		return nil, err
	}
	return view.leftovers(s.endpoint()), view.snapshot.EngineError
}

func isGone(dir string) bool {
	_, err := os.Stat(dir)
	return dir != "" && os.IsNotExist(err)
}

// leftovers never includes anything that a checkout which still exists uses or names.
func (v *survey) leftovers(endpoint docker.Endpoint) []Leftover {
	users := maps.Clone(v.lastUsers)
	for _, container := range v.snapshot.Containers {
		if known := users[container.Project()]; container.Project() != "" && (known == "" || isGone(known)) {
			users[container.Project()] = container.WorkingDir()
		}
	}
	var all []Leftover
	for _, name := range slices.Sorted(maps.Keys(users)) {
		if isGone(users[name]) && !v.isWanted(compose.ProjectName, name) && !endpoint.Remote() {
			if left := v.leftoverOf(name, users[name], endpoint); len(left.steps)+len(left.volumes) > 0 {
				all = append(all, left)
			}
		}
	}
	return all
}

func (v *survey) isWanted(kind compose.NameKind, value string) bool {
	return slices.ContainsFunc(v.checkouts, func(c *checkout) bool {
		return kind == compose.ProjectName && c.composeName == value ||
			kind == compose.VolumeName && c.summary.Mounts[value] != nil || kind == compose.NetworkName && slices.Contains(c.summary.Joins, value)
	})
}

func (v *survey) leftoverOf(name, path string, endpoint docker.Endpoint) Leftover {
	left := Leftover{Name: name, Path: path}
	add := func(names *[]string, what containers.Resource, id, name string) {
		*names, left.steps = append(*names, name), append(left.steps, containers.Remove{Endpoint: endpoint, What: what, ID: id, Name: name})
	}
	var others []docker.Container
	for _, container := range v.snapshot.Containers {
		if container.Project() == name {
			add(&left.Containers, containers.ContainerResource, container.ID, container.Name)
		} else {
			others = append(others, container)
		}
	}
	for _, n := range v.networks() {
		if n.Project == name && len(docker.UnusedNetworks([]docker.Network{n}, others)) > 0 && !v.isWanted(compose.NetworkName, n.Name) {
			add(&left.Networks, containers.NetworkResource, n.ID, n.Name)
		}
	}
	for _, volume := range v.volumes() {
		mounted := slices.ContainsFunc(others, func(c docker.Container) bool { return c.HasVolume(volume.Name) })
		if volume.Project == name && !mounted && !v.isWanted(compose.VolumeName, volume.Name) {
			left.Volumes, left.volumes = append(left.Volumes, volume.Name), append(left.volumes, volume)
		}
	}
	return left
}

func (v *survey) leftoverWarnings(endpoint docker.Endpoint) []string {
	var warnings []string
	for _, left := range v.leftovers(endpoint) {
		warnings = append(warnings, fmt.Sprintf("%s is gone, but Docker still has things of its project %s. See `arbiter leftovers`.", left.Path, left.Name))
	}
	return warnings
}

// PlanClear plans to remove the containers and networks of one deleted checkout, or with no name of all.
// If volumes are to go too it returns them, for the caller to add the step that saves and removes them.
func (s *Service) PlanClear(ctx context.Context, name string, volumes bool) (change.Plan, []docker.Volume, error) {
	all, err := s.Leftovers(ctx)
	if err != nil {
		return change.Plan{}, nil, err
	}
	all = slices.DeleteFunc(all, func(left Leftover) bool { return name != "" && left.Name != name })
	if len(all) == 0 && name != "" {
		return change.Plan{}, nil, fault.New(fault.NotFound, "no deleted checkout has left anything under the name %q", name).Try("See `arbiter leftovers`.")
	}
	plan := change.Plan{Action: Clear, Arguments: map[string]string{"name": name}, Summary: "There is nothing to remove"}
	var names []string
	var doomed []docker.Volume
	for _, left := range all {
		names, plan.Locks = append(names, left.Name), append(plan.Locks, containers.ProjectLock(s.endpoint(), left.Name))
		// If a checkout comes back before this is approved, its things are no longer leftovers.
		plan.Steps = append(plan.Steps, Gone{left.Path})
		for _, step := range left.steps {
			plan.Steps = append(plan.Steps, step)
		}
		if volumes {
			doomed = append(doomed, left.volumes...)
		} else if len(left.Volumes) > 0 {
			plan.Notes = append(plan.Notes, fmt.Sprintf("The data in %s is kept. To remove that too, add --volumes.", list(left.Volumes)))
		}
	}
	if len(plan.Steps) == len(all) && len(doomed) == 0 {
		plan.Steps = nil
	} else {
		plan.Summary = "Remove what is left of " + list(names)
	}
	return plan, doomed, nil
}
