// Package compose reads a project as Docker Compose would, says where each port is written,
// drafts edits that keep every other byte, and runs the user's own docker compose.
// It never writes to a project, and it does not choose between edits.
package compose

import (
	"fmt"
	"slices"

	"github.com/compose-spec/compose-go/v2/types"

	"arbiter/internal/system/disk"
	"arbiter/internal/system/docker"
)

// Request says which project to read, and from whose shell.
type Request struct {
	// Dir is where a person would run docker compose. It must be absolute.
	Dir   string
	Shell map[string]string
	// Profiles replace COMPOSE_PROFILES, as --profile does.
	Profiles []string
	// Edits stand in for what is on the disk.
	Edits Edits
}

// Selection is how Compose chose the project's files.
type Selection string

// The ways to choose files.
const (
	ByName    Selection = "name"
	ByEnvFile Selection = "env_file"
	ByShell   Selection = "shell"
)

// Summary is the part of a model that can be stored. It holds real secrets.
type Summary struct {
	// Name is the Compose project name. Named is false if it is only the directory's.
	Name  string
	Named bool
	// WorkingDir is the directory of the first file, with which Compose labels containers.
	WorkingDir string
	Files      []string
	Selection  Selection
	Services   []Service
	Ports      []Publication
	// Names are what the project would take on the engine, besides ports.
	Names []Name
	// Mounts gives, for every named volume, external ones too, the services that have it.
	Mounts map[string][]string
	// Volumes are the named volumes that services mount.
	Volumes []Volume
	// Calls are the addresses in its .env.
	Calls []Call
	// Joins names every network, external ones too.
	Joins []string
	// Shared is the project's own word that its checkouts use the same containers and data on purpose.
	Shared bool
	// Shape is equal for two checkouts of one project, whatever their ports and names.
	Shape string
	// Dockerfiles are those that services are built from.
	Dockerfiles []string
	// Inputs are all the files that were read or looked for.
	Inputs []disk.Pin
	// Shell is the part of the request's shell that can affect the project.
	Shell   map[string]string
	Secrets []string
	Notes   []string
}

// Service is what Arbiter needs to know of a service in order to start and verify it.
type Service struct {
	Name string
	// Image is empty if it is built.
	Image string
	// Active is false under a profile that is off.
	Active   bool
	Profiles []string
	Replicas int
	// DependsOn names the services that it waits for directly.
	DependsOn []string
	// Job is true if another service waits for this one to complete.
	Job bool
	// Server is true if ports or a restart policy show that it is meant to keep running.
	Server bool
	// Lasting is also true for one with only a health check, which a job may have inherited.
	Lasting bool
	// Provider is true if a plugin runs it, with no container.
	Provider bool
	// Isolated is true if the engine will not publish its ports, because it has no network that leads outside.
	Isolated bool
	// Mounts have no source where the volume is anonymous.
	Mounts []docker.Mount
	Labels map[string]string
	// Networks gives the host names that it has on each.
	Networks map[string][]string
	// Calls are the addresses in its environment.
	Calls []Call
	// Dockerfile, Context and Stage say how it is built, if it is.
	Dockerfile, Context, Stage string
}

// Volume is a named volume as the files declare it.
type Volume struct {
	docker.Volume
	// Key is what the files call it.
	Key      string
	External bool
}

// Publication is a run of host ports that one item of a ports list asks for.
type Publication struct {
	Service  string
	Protocol string
	// HostIP is empty for all addresses of both families.
	HostIP      string
	First, Last uint16
	// Target is the container port of First.
	Target uint16
	// AnyOne means that the engine picks a single port from the run.
	AnyOne bool
	Active bool
	Origin Origin
}

// Origin is where a publication is written.
type Origin struct {
	Place
	// Variable supplies the host port, if one does.
	Variable string
	// SetAt is where the variable gets its value. It is zero if the default in the file applies.
	SetAt Place
}

// Place is a line of a file, or Shell.
type Place struct {
	File string
	Line int
}

// Shell is the place of a variable that the caller's environment sets.
var Shell = Place{File: "shell"}

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Size is the number of host ports in the run.
func (p Publication) Size() int { return int(p.Last-p.First) + 1 }

// Span spells a run of ports as Compose does.
func Span(first, last uint16) string {
	if first == last {
		return fmt.Sprint(first)
	}
	return fmt.Sprintf("%d-%d", first, last)
}

// Move asks for a publication to start at another host port.
type Move struct {
	Publication
	To uint16
}

// ToLast is the last host port after the move.
func (m Move) ToLast() uint16 { return m.To + (m.Last - m.First) }

// Service finds a service by name.
func (s *Summary) Service(name string) (Service, bool) {
	i := slices.IndexFunc(s.Services, func(service Service) bool { return service.Name == name })
	if i < 0 {
		return Service{}, false
	}
	return s.Services[i], true
}

// Edits gives files new contents, by their real paths. Nil content stands for no file.
type Edits map[string][]byte

// Model is a project as Compose sees it, possibly with edits that exist only in memory.
type Model struct {
	Summary

	request Request
	files   *fileSet
	scope   scope
	// project has every service enabled, whatever its profile.
	project *types.Project
	items   map[string][]portItem
}

// Dir is where a person would run docker compose.
func (m *Model) Dir() string { return m.request.Dir }

// Edits returns all that the model differs by from the disk.
func (m *Model) Edits() Edits { return m.files.edits }

// Content returns an input's bytes as the model sees them.
func (m *Model) Content(path string) (content []byte, exists bool) {
	content, exists = m.files.contents[path]
	return content, exists
}
