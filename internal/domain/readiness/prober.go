package readiness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"arbiter/internal/change"
	"arbiter/internal/system/docker"
)

// minOpenTime is how long a TCP connection must stay open to count. Docker's port proxy accepts a connection even when
// nothing listens behind it, and then closes it well within this time.
const minOpenTime = 150 * time.Millisecond

// Result is the outcome of one attempt at a readiness check.
type Result struct {
	Member            string    `json:"member" mask:"name"`
	Service           string    `json:"service,omitempty" mask:"name"`
	ProbeType         ProbeType `json:"probe_type" mask:"name"`
	Target            string    `json:"target"`
	Status            Status    `json:"status" mask:"name" jsonschema:"the policy's word: allowed, approval_required or blocked"`
	Healthy           bool      `json:"healthy"`
	LatencyMS         float64   `json:"latency_ms"`
	StatusCode        int       `json:"status_code,omitempty"`
	Message           string    `json:"message"`
	ResolvedAddresses []string  `json:"resolved_addresses" mask:"name"`
	CheckedAt         time.Time `json:"checked_at"`

	// decision is about the last destination, which after a redirect differs from the check's own.
	decision Decision
}

// Decision returns the policy's answer for the last destination that the probe reached.
func (r Result) Decision() Decision { return r.decision }

// Member describes the stack member whose readiness checks are run. It is stored in plans.
type Member struct {
	Endpoint docker.Endpoint `json:"endpoint"`
	Name     string          `json:"member"`
	// ComposeName and Services are the member's Compose project name and its services.
	ComposeName string   `json:"compose_name"`
	Services    []string `json:"services"`
	// Servers are the services that are meant to keep running. Any other service is also healthy once it has exited with
	// 0.
	Servers []string `json:"servers"`
	// Registered are the Compose names of all known projects.
	Registered []string `json:"registered"`
}

// Prober runs the readiness checks of one stack member.
type Prober struct {
	Member Member
	Grants []change.Grant
	// Resolve and Dial are the Prober's only access to the network, so that tests can replace them.
	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)
	Dial    func(ctx context.Context, to netip.AddrPort) (net.Conn, error)
}

// NewProber uses the system's resolver and network.
func NewProber(member Member, grants []change.Grant) Prober {
	return Prober{
		Member: member, Grants: grants,
		Resolve: func(ctx context.Context, host string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		},
		Dial: func(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", to.String())
		},
	}
}

// policy builds the Policy for a check. It asks the engine for the services' addresses, unless the check is local.
func (p Prober) policy(ctx context.Context, check Check) Policy {
	policy := Policy{Resolve: p.Resolve, Grants: p.Grants, Services: map[string][]netip.Addr{}}
	if check.IsLocal() {
		return policy
	}
	for _, service := range p.Member.Services {
		policy.Services[strings.ToLower(service)] = nil
	}
	engine := docker.Open(ctx, p.Member.Endpoint)
	defer engine.Close()
	all, _ := engine.Containers(ctx) // with no engine, no address is a service's
	for _, c := range all {
		names := []string{c.Name}
		if c.Project() == p.Member.ComposeName || !slices.Contains(p.Member.Services, c.Service()) {
			names = append(names, c.Service())
		}
		for _, addr := range c.Networks {
			for _, name := range names {
				name = strings.ToLower(name)
				if addr.IsValid() && slices.Contains(p.Member.Registered, c.Project()) {
					policy.Services[name] = append(policy.Services[name], addr)
				}
			}
		}
	}
	return policy
}

// Decide returns the policy's answer for a check, without connecting to its destination.
func (p Prober) Decide(ctx context.Context, check Check) Decision {
	if check.ProbeType == DockerHealth {
		return Decision{Status: Allowed}
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	return p.policy(ctx, check).Decide(ctx, check.destination())
}

// Check makes one attempt at a readiness check.
func (p Prober) Check(ctx context.Context, check Check) Result {
	limit := cmp.Or(seconds(check.TimeoutSeconds), attemptTimeout)
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	result := Result{
		Member: p.Member.Name, Service: check.Service, ProbeType: check.ProbeType, Target: check.Target(),
		CheckedAt: time.Now().UTC(), decision: Decision{Status: Allowed},
	}
	var err error
	switch check.ProbeType {
	case DockerHealth:
		err = p.checkHealth(ctx, check, &result)
	case HTTPGet:
		err = p.checkHTTP(ctx, check, &result)
	default:
		err = p.checkTCP(ctx, check, &result)
	}
	result.Status, result.ResolvedAddresses, result.Healthy = result.decision.Status, result.decision.addresses(), err == nil
	if errors.Is(err, context.DeadlineExceeded) {
		result.Message = "no answer in time"
	} else if err != nil {
		result.Message = err.Error()
	}
	return result
}

// Await retries until the check passes, its timeout expires, or giveUp returns an error. It returns the result of the
// last attempt that had time to finish.
func (p Prober) Await(ctx context.Context, check Check, giveUp func() error) (Result, error) {
	ctx, cancel := context.WithTimeout(ctx, check.Timeout())
	defer cancel()
	deadline, _ := ctx.Deadline() // a socket can reach the deadline before ctx.Err reports it
	var last Result
	for {
		result := p.Check(ctx, check)
		inTime := ctx.Err() == nil && time.Now().Before(deadline)
		if result.Healthy || inTime || last.Target == "" {
			last = result
		}
		if last.Healthy {
			return last, nil
		}
		if last.Status == ApprovalRequired || slices.ContainsFunc(last.decision.Addrs, isForbidden) {
			return last, fmt.Errorf("%s may not be probed: %s", last.Target, last.Message)
		}
		if err := giveUp(); err != nil {
			return last, err
		}
		select {
		case <-ctx.Done():
			return last, fmt.Errorf("%s was not ready after %s: %s", last.Target, check.Timeout(), last.Message)
		case <-time.After(cmp.Or(seconds(check.RetrySeconds), defaultInterval)):
		}
	}
}

// connect dials the addresses that the policy allowed, never the host name. If all fail, it returns the first error.
func (p Prober) connect(ctx context.Context, d Decision) (net.Conn, error) {
	if d.Status != Allowed {
		return nil, errors.New(d.Reason)
	}
	if len(d.Addrs) == 0 {
		return nil, fmt.Errorf("the service %s is not running", d.Host)
	}
	var failures []error
	for _, addr := range d.Addrs {
		conn, err := p.Dial(ctx, netip.AddrPortFrom(addr, d.Port))
		if err == nil {
			return conn, nil
		}
		failures = append(failures, err)
	}
	return nil, failures[0]
}

func (r *Result) recordLatency(since time.Time) {
	r.LatencyMS = float64(time.Since(since).Microseconds()) / 1000
}

func (p Prober) checkTCP(ctx context.Context, check Check, result *Result) error {
	result.decision = p.policy(ctx, check).Decide(ctx, check.destination())
	began := time.Now()
	conn, err := p.connect(ctx, result.decision)
	if err != nil {
		return err
	}
	defer conn.Close()
	result.recordLatency(began)
	if err := conn.SetReadDeadline(time.Now().Add(minOpenTime)); err != nil {
		return err
	}
	// A server either greets its client or waits for it to speak.
	if _, err := conn.Read(make([]byte, 1)); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		return errors.New("the connection was accepted and closed at once, so nothing listens behind it yet")
	}
	result.Message = "accepts connections"
	return nil
}

func (p Prober) checkHealth(ctx context.Context, check Check, result *Result) error {
	defer result.recordLatency(time.Now())
	engine := docker.Open(ctx, p.Member.Endpoint)
	defer engine.Close()
	own, err := engine.ContainersWithLabel(ctx, docker.ProjectLabel, p.Member.ComposeName)
	if err != nil {
		return err
	}
	for _, c := range own {
		if c.Service() != check.Service || c.OneOff() {
			continue
		}
		details, err := engine.Inspect(ctx, c.ID)
		if err != nil {
			return err
		}
		if details.State == docker.Exited && details.ExitCode == 0 && !slices.Contains(p.Member.Servers, check.Service) {
			stopped, remembered, _ := engine.StopHistory(ctx, c.ID, details)
			if stopped {
				return fmt.Errorf("%s was stopped", c.Name)
			}
			if result.Message = "finished"; !remembered {
				result.Message = "exited with 0: it finished or was stopped"
			}
			continue
		}
		result.Message = details.Condition()
		if details.State != docker.Running || details.Health != "" && details.Health != docker.Healthy {
			return fmt.Errorf("%s is %s", c.Name, result.Message)
		}
	}
	if result.Message == "" {
		return fmt.Errorf("%s has no container", check.Service)
	}
	return nil
}
