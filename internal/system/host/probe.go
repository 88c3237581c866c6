package host

import (
	"errors"
	"net/netip"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// BindResult is the kernel's answer to a trial bind.
type BindResult int

// The answers.
const (
	Bindable BindResult = iota
	InUse
	// NoSuchAddress means that no interface has the address, or that its family is switched off.
	NoSuchAddress
	// NotPermitted is what a user who is not root gets for a low port.
	NotPermitted
)

// udpTrial is held during a UDP trial, which really has its port: another trial, or a listing, would take it for a server.
var udpTrial sync.RWMutex

// betweenTrials runs a listing of sockets while this process makes no UDP trial.
func betweenTrials[T any](list func() (T, error)) (T, error) {
	udpTrial.RLock()
	defer udpTrial.RUnlock()
	return list()
}

// TryBind binds the address for an instant, as a server would. An IPv6 address is bound for IPv6 only.
//
// A TCP trial sets SO_REUSEADDR, so TIME_WAIT does not count as in use, and it never listens,
// so it cannot get in the way of a server that starts at the same moment.
func (Machine) TryBind(protocol Protocol, at netip.AddrPort) BindResult {
	switch err := bind(protocol, at); {
	case err == nil:
		return Bindable
	case errors.Is(err, unix.EADDRINUSE):
		return InUse
	case errors.Is(err, unix.EADDRNOTAVAIL), errors.Is(err, unix.EAFNOSUPPORT):
		return NoSuchAddress
	default:
		return NotPermitted
	}
}

// markV6Only settles by trial what a socket listing left open: whether a wildcard IPv6 socket also takes IPv4.
func (m Machine) markV6Only(sockets []Socket) {
	for i, s := range sockets {
		if s.Addr == netip.IPv6Unspecified() {
			sockets[i].V6Only = m.TryBind(s.Protocol, netip.AddrPortFrom(netip.IPv4Unspecified(), s.Port)) == Bindable
		}
	}
}

func bind(protocol Protocol, at netip.AddrPort) error {
	family, kind := unix.AF_INET6, unix.SOCK_STREAM
	var address unix.Sockaddr = &unix.SockaddrInet6{Port: int(at.Port()), Addr: at.Addr().As16()}
	if at.Addr().Is4() {
		family, address = unix.AF_INET, &unix.SockaddrInet4{Port: int(at.Port()), Addr: at.Addr().As4()}
	}
	if protocol == UDP {
		kind = unix.SOCK_DGRAM
		udpTrial.Lock()
		defer udpTrial.Unlock()
	}

	// No child may be forked while the socket is open, or it would hold the port.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err := unix.Socket(family, kind, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if protocol == TCP {
		err = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1)
	}
	if err == nil && family == unix.AF_INET6 {
		err = unix.SetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 1)
	}
	if err != nil {
		return err
	}
	return unix.Bind(fd, address)
}
