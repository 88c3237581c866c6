package docker

import (
	"context"
	"encoding/json"
	"net/netip"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"

	"arbiter/internal/fault"
)

const (
	// linkLabel holds a ServiceLink as JSON, on the link's network.
	linkLabel = "arbiter.shared"
	linkInfix = "_arbiter-shared_"
)

// ServiceLink describes a network over which one workspace reaches the main checkout's instance of one service.
//
// Compose makes a service's name an alias on each network that it joins, and a container can look up every name on its own
// networks. So Arbiter makes this network and connects the containers itself, and only the shared instance gets aliases.
type ServiceLink struct {
	// Workspace and Main are Compose project names.
	Workspace string `json:"workspace"`
	Main      string `json:"main"`
	Service   string `json:"service"`
	// Aliases are the instance's names on the link.
	Aliases []string `json:"aliases"`
	// Networks are those that the workspace's own instance would be on. Its containers on them are connected to the link.
	Networks []string `json:"networks"`
	// Job means that the instance is meant to finish.
	Job bool `json:"job,omitempty"`
}

// NetworkName returns the name of the link's network.
func (l ServiceLink) NetworkName() string { return l.Workspace + linkInfix + l.Service }

// IsLinkName reports whether a network is named like that of a ServiceLink.
func IsLinkName(name string) bool { return strings.Contains(name, linkInfix) }

// Equal reports whether two links connect the same containers under the same names.
func (l ServiceLink) Equal(other ServiceLink) bool {
	return l.NetworkName() == other.NetworkName() && l.Main == other.Main &&
		slices.Equal(l.Aliases, other.Aliases) && slices.Equal(l.Networks, other.Networks)
}

// IsInstance reports whether a container is the main checkout's instance of the service, or one of its replicas.
func (l ServiceLink) IsInstance(c Container) bool {
	return c.Project() == l.Main && c.Service() == l.Service && !c.OneOff()
}

// Links returns the links among an engine's networks.
func Links(networks []Network) []ServiceLink {
	var links []ServiceLink
	for _, n := range networks {
		if n.Link != nil {
			links = append(links, *n.Link)
		}
	}
	return links
}

// linkOf returns nil for a network that Compose made, because a Compose file can give a network any label.
func linkOf(name string, labels map[string]string) *ServiceLink {
	var link ServiceLink
	if labels[ProjectLabel] != "" || json.Unmarshal([]byte(labels[linkLabel]), &link) != nil || link.NetworkName() != name {
		return nil
	}
	return &link
}

// CreateLink makes a link's network. With the zero subnet, the engine takes one from its address pools.
// The network is internal, so it changes no container's default route or published ports.
func (e *Client) CreateLink(ctx context.Context, link ServiceLink, subnet netip.Prefix) error {
	label, err := json.Marshal(link)
	if err != nil {
		return err
	}
	options := client.NetworkCreateOptions{Driver: "bridge", Internal: true, Labels: map[string]string{linkLabel: string(label)}}
	if subnet.IsValid() {
		options.IPAM = &network.IPAM{Driver: "default", Config: []network.IPAMConfig{{Subnet: subnet}}}
	}
	_, err = call(ctx, e, actionTimeout, func(ctx context.Context, c *client.Client) (struct{}, error) {
		_, err := c.NetworkCreate(ctx, link.NetworkName(), options)
		return struct{}{}, err
	})
	return err
}

// ConnectNetwork puts a container on a network. It succeeds if the container is on it already, or is gone.
func (e *Client) ConnectNetwork(ctx context.Context, name, containerID string, aliases []string) error {
	options := client.NetworkConnectOptions{Container: containerID, EndpointConfig: &network.EndpointSettings{Aliases: aliases}}
	_, err := call(ctx, e, actionTimeout, func(ctx context.Context, c *client.Client) (struct{}, error) {
		_, err := c.NetworkConnect(ctx, name, options)
		return struct{}{}, err
	})
	if err == nil {
		return nil
	}
	if details, inspectErr := e.Inspect(ctx, containerID); details.Aliases[name] != nil || fault.Is(inspectErr, fault.NotFound) {
		return nil
	}
	return err
}

// DisconnectNetwork takes a container off a network, which need not exist any more. It succeeds if the container is gone.
func (e *Client) DisconnectNetwork(ctx context.Context, name, containerID string) error {
	_, err := call(ctx, e, actionTimeout, func(ctx context.Context, c *client.Client) (struct{}, error) {
		_, err := c.NetworkDisconnect(ctx, name, client.NetworkDisconnectOptions{Container: containerID, Force: true})
		return struct{}{}, err
	})
	if fault.Is(err, fault.NotFound) {
		return nil
	}
	return err
}
