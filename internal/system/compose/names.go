package compose

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/compose-spec/compose-go/v2/types"
)

// NameKind is a kind of thing, other than a port, of which an engine has only one by each name.
type NameKind string

// The kinds.
const (
	ProjectName   NameKind = "project_name"
	ContainerName NameKind = "container_name"
	VolumeName    NameKind = "volume_name"
	NetworkName   NameKind = "network_name"
	Subnet        NameKind = "subnet"
	ImageTag      NameKind = "image_tag"
)

// Name is something that a project's files spell out, so that it does not follow the project's name.
type Name struct {
	Kind  NameKind
	Value string
}

func (n Name) String() string { return string(n.Kind) + " " + n.Value }

// Collides reports whether one engine could not give two projects one of these each.
func (n Name) Collides(other Name) bool {
	if n.Kind == Subnet && other.Kind == Subnet {
		a, _ := netip.ParsePrefix(n.Value)
		b, _ := netip.ParsePrefix(other.Value)
		return a.Overlaps(b)
	}
	return n == other
}

// sharedExtension, at the top of a file or on a volume or network, says that checkouts share it on purpose.
const sharedExtension = "x-arbiter-shared"

func isShared(extensions types.Extensions) bool {
	shared, _ := extensions[sharedExtension].(bool)
	return shared
}

func (m *Model) collectNames(active *types.Project) {
	add := func(kind NameKind, value string) {
		if name := (Name{kind, value}); value != "" && !slices.Contains(m.Names, name) {
			m.Names = append(m.Names, name)
		}
	}
	used := m.project.WithoutUnnecessaryResources()
	shape := sha256.New()
	m.Mounts = map[string][]string{}
	for _, name := range used.ServiceNames() {
		service := used.Services[name]
		add(ContainerName, service.ContainerName)
		for _, mount := range service.Volumes {
			if volume := used.Volumes[mount.Source].Name; mount.Type == types.VolumeTypeVolume && volume != "" {
				m.Mounts[volume] = append(m.Mounts[volume], name)
			}
		}
		image := service.Image
		if service.Build != nil {
			for _, tag := range append([]string{image}, service.Build.Tags...) {
				add(ImageTag, tag)
			}
		}
		if slices.ContainsFunc(slices.Collect(maps.Values(used.Services)), func(s types.ServiceConfig) bool { return s.Build != nil && s.Image == image }) {
			image = "built"
		}
		fmt.Fprintln(shape, name, image, len(service.Command), len(service.Ports), len(service.Volumes), slices.Sorted(maps.Keys(service.DependsOn)))
	}
	for _, key := range used.VolumeNames() {
		if volume := used.Volumes[key]; !bool(volume.External) && !isShared(volume.Extensions) && volume.Name != active.Name+"_"+key {
			add(VolumeName, volume.Name)
		}
	}
	for _, key := range used.NetworkNames() {
		network := used.Networks[key]
		if m.Joins = append(m.Joins, network.Name); bool(network.External) || isShared(network.Extensions) {
			continue
		}
		if network.Name != active.Name+"_"+key {
			add(NetworkName, network.Name)
		}
		for _, pool := range network.Ipam.Config {
			// A macvlan's subnet is that of the real network, and cannot be chosen.
			if network.Driver == "" || network.Driver == "bridge" {
				add(Subnet, pool.Subnet)
			}
		}
	}
	m.Shared, m.Shape = isShared(m.project.Extensions), fmt.Sprintf("%.8x", shape.Sum(nil))
}
