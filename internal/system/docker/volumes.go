package docker

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"strings"
	"time"

	"github.com/moby/moby/client"

	"arbiter/internal/system/sorting"
)

// Volume is one of the engine's volumes.
type Volume struct {
	Name    string `json:"name"`
	Project string `json:"project,omitempty"`
	// Created is the creation time, which tells the volume from a later one of the same name.
	Created string            `json:"created,omitempty"`
	Driver  string            `json:"driver,omitempty"`
	Options map[string]string `json:"options,omitempty"`
	Labels  map[string]string `json:"labels,omitempty"`
	// Mountpoint is where the engine's machine has the volume's files.
	Mountpoint string `json:"-"`
}

// Anonymous reports whether the engine generated the volume's name.
func (v Volume) Anonymous() bool {
	id, err := hex.DecodeString(v.Name)
	return err == nil && len(id) == sha256.Size
}

// CreatedBefore reports whether the volume is known to be older than a time. The engine gives times in whole seconds.
func (v Volume) CreatedBefore(t time.Time) bool {
	created, err := time.Parse(time.RFC3339, v.Created) // a volume driver may give no time
	return err == nil && created.Before(t.Truncate(time.Second))
}

// UnpackedPrefix begins the name of each volume in which Arbiter keeps an unpacked copy of a savepoint.
const UnpackedPrefix = "arbiter-unpacked-"

// Unpacked reports whether the volume is an unpacked copy of a savepoint, and so no project's data.
func (v Volume) Unpacked() bool { return strings.HasPrefix(v.Name, UnpackedPrefix) }

// InProject returns the volume with the label by which Compose marks a project's volumes.
func (v Volume) InProject(composeName string) Volume {
	labels := map[string]string{ProjectLabel: composeName}
	maps.Copy(labels, v.Labels)
	v.Project, v.Labels = composeName, labels
	return v
}

// MountType is the kind of a mount, as the engine spells it.
type MountType string

// The mount types that Arbiter tells apart.
const (
	VolumeMount MountType = "volume"
	BindMount   MountType = "bind"
	TmpfsMount  MountType = "tmpfs"
)

// Mount is one mount of a container. Its Source is a volume's name, or a path on the host.
type Mount struct {
	Type           MountType
	Source, Target string
	ReadOnly       bool
}

func (e *Client) listVolumes(ctx context.Context) ([]Volume, error) {
	listed, err := call(ctx, e, queryTimeout, func(ctx context.Context, c *client.Client) (client.VolumeListResult, error) {
		return c.VolumeList(ctx, client.VolumeListOptions{})
	})
	all := make([]Volume, len(listed.Items))
	for i, item := range listed.Items {
		if device := item.Options["device"]; device != "" {
			item.Options["device"] = hostPath(device, nil)
		}
		all[i] = Volume{
			item.Name, item.Labels[ProjectLabel], item.CreatedAt, item.Driver, item.Options, item.Labels, item.Mountpoint,
		}
	}
	sorting.Sort(all, func(a, b Volume) int { return strings.Compare(a.Name, b.Name) })
	return all, err
}

// CreateVolume creates an empty volume with v's name, driver, options and labels, unless that name exists.
func (e *Client) CreateVolume(ctx context.Context, v Volume) error {
	_, err := call(ctx, e, actionTimeout, func(ctx context.Context, c *client.Client) (client.VolumeCreateResult, error) {
		return c.VolumeCreate(ctx, client.VolumeCreateOptions{Name: v.Name, Driver: v.Driver, DriverOpts: v.Options, Labels: v.Labels})
	})
	return err
}

// RemoveVolume deletes a volume. The engine refuses if a container mounts it.
func (e *Client) RemoveVolume(ctx context.Context, name string) error {
	_, err := call(ctx, e, actionTimeout, func(ctx context.Context, c *client.Client) (client.VolumeRemoveResult, error) {
		return c.VolumeRemove(ctx, name, client.VolumeRemoveOptions{})
	})
	return err
}
