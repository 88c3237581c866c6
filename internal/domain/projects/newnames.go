package projects

import (
	"crypto/sha256"
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	"arbiter/internal/fault"
	"arbiter/internal/system/compose"
	"arbiter/internal/system/docker"
	"arbiter/internal/system/git"
)

// firstSubnet lies outside Docker's default pools, from which another project may be given a network at any moment.
var firstSubnet = netip.AddrFrom4([4]byte{10, 213, 0, 0})

// newName chooses what the subject uses in place of a name. It depends only on the checkout's path, unless that choice is taken,
// so a checkout that loses its fix finds its own containers and data again.
func (v *survey) newName(old compose.Name) (string, error) {
	if old.Kind == compose.Subnet {
		return v.newSubnet(old.Value)
	}
	c := v.subject
	for _, suffix := range []string{c.suffix(), fmt.Sprintf("%s-%.3x", c.suffix(), sha256.Sum256([]byte(c.Path)))} {
		next := compose.Name{Kind: old.Kind, Value: old.Value + "-" + suffix}
		if last := old.Value[strings.LastIndexByte(old.Value, '/')+1:]; old.Kind == compose.ImageTag && !strings.Contains(last, ":") {
			next.Value = old.Value + ":" + suffix
		} else if old.Kind == compose.ProjectName && strings.HasPrefix(suffix, old.Value+"-") {
			next.Value = suffix
		}
		if v.isFree(next) {
			return next.Value, nil
		}
	}
	return "", fault.New(fault.Unfixable, "no free name was found for the %s %s", nounOf[old.Kind], old.Value).Try("Choose one by hand.")
}

// suffix is the word by which a person knows the checkout: its worktree's folder, or the nearest folder that is not the project's own name.
func (c *checkout) suffix() string {
	dir := c.Path
	if checkout := git.Find(dir); checkout != nil {
		dir = checkout.Root
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		name := compose.NameFor(dir)
		if name != "" && name != c.firstName && (c.family.main == "" || name != compose.NameFor(git.Root(c.family.main))) {
			return name
		}
	}
	return "copy"
}

func (v *survey) isFree(name compose.Name) bool {
	wanted := slices.ContainsFunc(v.checkouts, func(c *checkout) bool { return c.wants(name) })
	// Data that is left under the name may be another checkout's, whose fix git clean has removed.
	othersData := slices.ContainsFunc(v.volumes(), func(volume docker.Volume) bool {
		named := name == compose.Name{Kind: compose.ProjectName, Value: volume.Project} || name == compose.Name{Kind: compose.VolumeName, Value: volume.Name}
		return named && v.lastUsers[volume.Project] != v.subject.Path
	})
	return !wanted && !othersData && !v.isReserved(name) && v.engineHolder(v.subject, name) == ""
}

// newSubnet finds a free block of the same size.
func (v *survey) newSubnet(old string) (string, error) {
	prefix, err := netip.ParsePrefix(old)
	if err != nil {
		return "", err
	}
	if prefix.Addr().Is4() {
		prefix = netip.PrefixFrom(firstSubnet, prefix.Bits())
	}
	interfaces, _ := net.InterfaceAddrs() // without them, a clash with the host's own network shows when Docker makes this one
	for range 1 << 16 {
		name := compose.Name{Kind: compose.Subnet, Value: prefix.Masked().String()}
		onHost := slices.ContainsFunc(interfaces, func(addr net.Addr) bool {
			return name.Collides(compose.Name{Kind: compose.Subnet, Value: addr.String()})
		})
		if prefix.Addr().Is4() && !prefix.Addr().IsPrivate() {
			break
		}
		if !onHost && v.isFree(name) {
			v.reserved = append(v.reserved, name.String()) // the project may have another subnet to place
			return name.Value, nil
		}
		prefix = nextBlock(prefix)
	}
	return "", fault.New(fault.Unfixable, "no free subnet as large as %s was found", old).Try("Choose one by hand.")
}

func nextBlock(prefix netip.Prefix) netip.Prefix {
	last := prefix.Addr().AsSlice()
	for bit := prefix.Bits(); bit < len(last)*8; bit++ {
		last[bit/8] |= 0x80 >> (bit % 8)
	}
	addr, _ := netip.AddrFromSlice(last)
	return netip.PrefixFrom(addr.Next(), prefix.Bits())
}
