package docker

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"

	"arbiter/internal/system/sorting"
)

// Network is one of the engine's networks.
type Network struct {
	ID, Name string
	// Project is the Compose project that created the network, if any. A link's network is its workspace's.
	Project string
	Driver  string
	Subnets []netip.Prefix
	// Link is set if the network connects a workspace to a shared service.
	Link *ServiceLink
}

// Networks lists the networks, sorted by name.
func (e *Client) Networks(ctx context.Context) ([]Network, error) {
	listed, err := call(ctx, e, queryTimeout, func(ctx context.Context, c *client.Client) (client.NetworkListResult, error) {
		return c.NetworkList(ctx, client.NetworkListOptions{})
	})
	all := make([]Network, len(listed.Items))
	for i, item := range listed.Items {
		all[i] = Network{Driver: item.Driver, ID: item.ID, Name: item.Name, Project: item.Labels[ProjectLabel]}
		if link := linkOf(item.Name, item.Labels); link != nil {
			all[i].Link, all[i].Project = link, link.Workspace
		}
		for _, pool := range item.IPAM.Config {
			all[i].Subnets = append(all[i].Subnets, pool.Subnet)
		}
	}
	sorting.Sort(all, func(a, b Network) int { return strings.Compare(a.Name, b.Name) })
	return all, err
}

// UnusedNetworks names the networks that take up an address pool, but that no container is on, running or not.
func UnusedNetworks(networks []Network, containers []Container) []string {
	var unused []string
	for _, n := range networks {
		used := slices.ContainsFunc(containers, func(c Container) bool { return c.IsOn(n.Name) })
		if !used && len(n.Subnets) > 0 && n.Name != network.NetworkBridge {
			unused = append(unused, n.Name)
		}
	}
	return unused
}

// RemoveNetwork deletes a network.
func (e *Client) RemoveNetwork(ctx context.Context, id string) error {
	_, err := call(ctx, e, actionTimeout, func(ctx context.Context, c *client.Client) (client.NetworkRemoveResult, error) {
		return c.NetworkRemove(ctx, id, client.NetworkRemoveOptions{})
	})
	return err
}

// AddressPool is a range from which the engine gives subnets to the networks that ask for no particular one.
type AddressPool struct {
	Base netip.Prefix
	// Bits is the prefix length of each subnet.
	Bits int
}

// Has reports whether a subnet is one that the pool gives out.
func (p AddressPool) Has(subnet netip.Prefix) bool {
	return subnet.Bits() == p.Bits && p.Base.Contains(subnet.Addr())
}

// DefaultAddressPools are the pools of an engine whose daemon.json sets none.
func DefaultAddressPools() []AddressPool {
	pool := func(base string, bits int) AddressPool { return AddressPool{netip.MustParsePrefix(base), bits} }
	return []AddressPool{
		pool("172.17.0.0/16", 16), pool("172.18.0.0/15", 16), pool("172.20.0.0/14", 16), pool("172.24.0.0/13", 16),
		pool("192.168.0.0/16", 20),
	}
}

// AddressPools returns the engine's address pools.
func (e *Client) AddressPools(ctx context.Context) ([]AddressPool, error) {
	result, err := call(ctx, e, queryTimeout, func(ctx context.Context, c *client.Client) (client.SystemInfoResult, error) {
		return c.Info(ctx, client.InfoOptions{})
	})
	if err != nil || len(result.Info.DefaultAddressPools) == 0 {
		return DefaultAddressPools(), err
	}
	var pools []AddressPool
	for _, pool := range result.Info.DefaultAddressPools {
		pools = append(pools, AddressPool{pool.Base, max(pool.Size, pool.Base.Bits())})
	}
	return pools, nil
}
