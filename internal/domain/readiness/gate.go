// Package readiness says whether a service is ready. No socket is opened before the destination policy has passed it.
package readiness

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"
)

// ProbeType is how a gate is checked.
type ProbeType string

// The probe types.
const (
	TCPPort      ProbeType = "tcp_port"
	HTTPGet      ProbeType = "http_get"
	DockerHealth ProbeType = "docker_health"
)

const (
	defaultWait     = time.Minute
	defaultAttempt  = 5 * time.Second
	defaultInterval = 100 * time.Millisecond
	longestWait     = time.Hour
)

// Gate is one condition for a stack's member to count as ready.
type Gate struct {
	ProbeType      ProbeType `json:"probe_type" yaml:"probe_type" mask:"name"`
	Service        string    `json:"service,omitempty" yaml:"service,omitempty" mask:"name" jsonschema:"a service of the member; with no host, port is then its container port"`
	Host           string    `json:"host,omitempty" yaml:"host,omitempty" mask:"name" jsonschema:"localhost by default"`
	Port           uint16    `json:"port,omitempty" yaml:"port,omitempty"`
	Scheme         string    `json:"scheme,omitempty" yaml:"scheme,omitempty" jsonschema:"http by default, or https"`
	Path           string    `json:"path,omitempty" yaml:"path,omitempty"`
	ExpectedStatus int       `json:"expected_status,omitempty" yaml:"expected_status,omitempty" jsonschema:"by default anything from 200 to 399"`
	Insecure       bool      `json:"insecure,omitempty" yaml:"insecure,omitempty" jsonschema:"accept any certificate, such as a self-signed one"`
	TimeoutSeconds float64   `json:"timeout_seconds,omitempty" yaml:"timeout_seconds,omitempty" jsonschema:"how long to wait; 60 by default"`
	RetrySeconds   float64   `json:"retry_interval_seconds,omitempty" yaml:"retry_interval_seconds,omitempty" jsonschema:"the pause between attempts; 0.1 by default"`
}

// Validate says what is wrong with a gate as it is written.
func (g Gate) Validate() error {
	switch {
	case g.ProbeType != TCPPort && g.ProbeType != HTTPGet && g.ProbeType != DockerHealth:
		return fmt.Errorf("probe_type must be %s, %s or %s, not %q", TCPPort, HTTPGet, DockerHealth, g.ProbeType)
	case g.ProbeType == DockerHealth && g.Service == "":
		return errors.New("a docker_health gate needs a service")
	case g.ProbeType == TCPPort && g.Port == 0 && (g.Service == "" || g.Host != ""):
		return errors.New("a tcp_port gate needs a port or a service")
	case g.Scheme != "" && g.Scheme != "http" && g.Scheme != "https":
		return fmt.Errorf("scheme must be http or https, not %q", g.Scheme)
	case g.ExpectedStatus != 0 && (g.ExpectedStatus < 100 || g.ExpectedStatus > 599):
		return fmt.Errorf("%d is not an HTTP status", g.ExpectedStatus)
	case !(g.TimeoutSeconds >= 0 && g.RetrySeconds >= 0 && max(g.TimeoutSeconds, g.RetrySeconds) <= longestWait.Seconds()):
		return fmt.Errorf("timeout_seconds and retry_interval_seconds must be from 0 to %.0f", longestWait.Seconds())
	}
	_, err := canonicalHost(g.host())
	return err
}

func seconds(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }

// Patience is how long a boot waits for the gate.
func (g Gate) Patience() time.Duration { return cmp.Or(seconds(g.TimeoutSeconds), defaultWait) }

func (g Gate) host() string { return cmp.Or(g.Host, "localhost") }

// IsLocal reports whether the gate's port is one of this machine's own.
func (g Gate) IsLocal() bool {
	ip := net.ParseIP(strings.Trim(g.Host, "[]"))
	return g.ProbeType != DockerHealth && (g.host() == "localhost" || ip.IsLoopback())
}

func (g Gate) destination() Destination {
	d := Destination{Protocol: "tcp", Host: strings.Trim(g.host(), "[]"), Port: g.Port}
	if g.ProbeType == HTTPGet {
		d.Protocol = cmp.Or(g.Scheme, "http")
		d.Port = cmp.Or(g.Port, defaultPort(d.Protocol))
	}
	return d
}

func defaultPort(scheme string) uint16 {
	if scheme == "https" {
		return 443
	}
	return 80
}

// HostPort is the port that the gate connects to, with the default for its scheme filled in.
func (g Gate) HostPort() uint16 { return g.destination().Port }

// Target is what the gate looks at, as a person would write it.
func (g Gate) Target() string {
	d := g.destination()
	address := net.JoinHostPort(d.Host, strconv.Itoa(int(d.Port)))
	switch g.ProbeType {
	case DockerHealth:
		return "the health of " + g.Service
	case HTTPGet:
		return d.Protocol + "://" + address + "/" + strings.TrimPrefix(g.Path, "/")
	default:
		return address
	}
}
