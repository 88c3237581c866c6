package projects

import (
	"net"
	"slices"
	"strconv"

	"arbiter/internal/change"
	"arbiter/internal/system/docker"
)

// webPorts are container ports on which HTTP is usual enough to offer a link.
var webPorts = []uint16{80, 3000, 4200, 5000, 5173, 8000, 8025, 8080, 8081, 8888}

// addressesOf says where running containers can be reached from this machine.
func addressesOf(containers []docker.Container) []change.Address {
	var addresses []change.Address
	for _, c := range containers {
		for _, p := range c.Ports {
			host := p.HostIP.String()
			if p.HostIP.IsUnspecified() {
				host = "localhost"
			}
			a := change.Address{
				Service: c.Service(), Address: net.JoinHostPort(host, strconv.Itoa(int(p.HostPort))), Protocol: p.Protocol, ContainerPort: p.ContainerPort,
			}
			if p.Protocol == "tcp" && slices.Contains(webPorts, p.ContainerPort) {
				a.URL = "http://" + a.Address
			} else if p.Protocol == "tcp" && (p.ContainerPort == 443 || p.ContainerPort == 8443) {
				a.URL = "https://" + a.Address
			}
			addresses = append(addresses, a)
		}
	}
	return slices.Compact(addresses)
}
