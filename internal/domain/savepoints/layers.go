package savepoints

import (
	"context"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"arbiter/internal/system/disk"
)

// layerGaps names the containers that keep files outside their mounts.
func (v *survey) layerGaps(ctx context.Context) []Gap {
	gaps := make([]Gap, len(v.Containers))
	var group errgroup.Group
	group.SetLimit(4)
	for i, c := range v.Containers {
		group.Go(func() error {
			written, err := v.Engine.Written(ctx, c.ID)
			targets := slices.Clone(v.details[c.ID].Tmpfs)
			for _, m := range c.Mounts {
				targets = append(targets, m.Target)
			}
			if dirs := dataDirs(written, targets); err != nil {
				gaps[i] = Gap{"writable_layer", c.Name, "may have written outside its volumes; the engine could not say", c.Service()}
			} else if len(dirs) > 0 {
				gaps[i] = Gap{"writable_layer", c.Name, "has written outside its volumes, in " + list(dirs), c.Service()}
			}
			return nil
		})
	}
	_ = group.Wait() // none fails
	return slices.DeleteFunc(gaps, func(g Gap) bool { return g == Gap{} })
}

// dataDirs sums up sorted paths as a few directories, leaving out what programs and the engine write merely by running.
func dataDirs(written, mountTargets []string) []string {
	const most, depth = 3, 3
	parents := map[string]bool{}
	for _, p := range written {
		parents[path.Dir(p)] = true
	}
	var dirs []string
	for _, p := range written {
		if parents[p] || isScratch(p) || slices.ContainsFunc(mountTargets, func(target string) bool { return disk.Within(p, target) }) {
			continue
		}
		names := strings.Split(path.Dir(p), "/")
		if dir := strings.Join(names[:min(len(names), depth+1)], "/"); !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	if len(dirs) > most {
		return append(dirs[:most], "elsewhere")
	}
	return dirs
}

func isScratch(p string) bool {
	scratch := []string{"/dev", "/run", "/var/run", "/var/cache", "/var/log", "/sbin/docker-init", "/usr/sbin/docker-init"}
	return slices.ContainsFunc(scratch, func(dir string) bool { return disk.Within(dir, p) }) ||
		slices.Contains([]string{".pid", ".sock", ".lock", ".pyc"}, path.Ext(p)) || strings.HasPrefix(path.Base(p), ".s.PGSQL.") ||
		slices.Contains([]string{"/tmp", "/var/tmp", "/sbin"}, p)
}
