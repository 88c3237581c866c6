package migrationcheck

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"arbiter/internal/catalog"
	"arbiter/internal/domain/cases"
	"arbiter/internal/domain/savepoints"
	"arbiter/internal/fault"
	"arbiter/internal/system/dbtables"
	"arbiter/internal/system/docker"
	"arbiter/internal/system/host"
)

// startLimit is how long a database may take to answer.
const startLimit = 2 * time.Minute

// databaseCopy is the temporary containers of one run.
type databaseCopy struct {
	*job
	data *savepoints.Copy
	// started has one container for each database, in their order, and then that of the migration.
	started []docker.Temporary
}

// remove removes the containers, the first one last. After an error, the engine does so once their input has ended.
func (c *databaseCopy) remove() {
	for _, container := range slices.Backward(c.started) {
		_ = container.Remove()
	}
}

// migrate starts the databases, and runs the command between two listings of their tables.
func (c *databaseCopy) migrate(ctx context.Context, output io.Writer) (cases.Run, error) {
	var before, after []dbtables.Server
	for i, d := range c.databases {
		if err := c.startContainer(ctx, d); err != nil {
			return cases.Run{}, fmt.Errorf("copy the data of %s: %w", d.service, err)
		}
		server, err := c.startServer(ctx, i)
		if err != nil {
			return cases.Run{}, err
		}
		before = append(before, server)
	}
	catalog.ProgressOf(ctx).Log("Running the migration on the copy")
	exitCode, took, err := c.runCommand(ctx, output)
	if err != nil {
		return cases.Run{}, fmt.Errorf("run the migration in %s: %w", c.Service, err)
	}
	for i := range c.databases {
		after = append(after, c.readTables(ctx, i))
	}
	result := compare(before, after)
	result.Savepoint = c.data.ID
	if exitCode != 0 {
		result.Notes = append(result.Notes, "The migration could reach only the copy's databases, and the checkout was read-only.")
	} else if result.Compared && len(result.Changes) == 0 {
		result.Notes = append(result.Notes, "Main's data may have this migration already. Indexes and updated rows do not show.")
	}
	return cases.Run{ExitCode: exitCode, Millis: took.Milliseconds(), Migration: result}, nil
}

// specOf describes a temporary container that is like those of a service.
func (c *databaseCopy) specOf(service string, command []string) docker.TemporarySpec {
	process := c.model.Process(service)
	spec := docker.TemporarySpec{
		Name: "arbiter-migration-" + strings.ToLower(rand.Text()[:8]) + "-" + service, Image: c.model.Image(service).Name,
		ExecSpec: process.ExecSpec, ShmBytes: process.ShmBytes, Mounts: c.mountsOf(service),
	}
	spec.Command = command
	if len(c.started) > 0 {
		spec.Parent = c.started[0].ID
		return spec
	}
	for _, d := range c.databases {
		spec.Hosts = append(spec.Hosts, c.model.HostsOf(d.service)...)
	}
	return spec
}

// startContainer starts a database's container without its server, and fills its volumes from the savepoint.
func (c *databaseCopy) startContainer(ctx context.Context, d database) error {
	spec := c.specOf(d.service, []string{"cat"})
	spec.EmptyVolumes = d.targets()
	spec.Mounts = slices.DeleteFunc(spec.Mounts, func(m docker.Mount) bool { return slices.Contains(spec.EmptyVolumes, m.Target) })
	container, err := c.engine.StartTemporary(ctx, spec, io.Discard)
	if err != nil {
		return err
	}
	c.started = append(c.started, container)
	for _, target := range d.targets() {
		write := func(to io.Writer) error { return c.data.WriteTar(d.volumes[target], target, to) }
		if err := c.engine.CopyTo(ctx, container.ID, write); err != nil {
			return err
		}
	}
	return nil
}

// startServer starts the server of the database at an index, and returns its tables once it answers.
func (c *databaseCopy) startServer(ctx context.Context, index int) (dbtables.Server, error) {
	service, id := c.databases[index].service, c.started[index].ID
	command, err := c.commandOf(ctx, service, nil)
	if err != nil {
		return dbtables.Server{}, err
	}
	ended := make(chan string, 1)
	go func() {
		log := host.NewTail(1000)
		if _, err := c.engine.Exec(ctx, id, docker.ExecSpec{Command: command}, docker.Streams{Stdout: log, Stderr: log}); err != nil {
			_, _ = io.WriteString(log, err.Error())
		}
		ended <- strings.TrimSpace(log.String())
	}()
	for deadline := time.Now().Add(startLimit); ; {
		select {
		case log := <-ended: // as it does when ctx ends
			return dbtables.Server{}, fault.New(fault.Failed, "%s did not start on the copy of the data: %s", service, log)
		case <-time.After(250 * time.Millisecond):
		}
		server := c.readTables(ctx, index)
		if server.Problem == "" {
			return server, nil
		}
		if time.Now().After(deadline) {
			return server, fault.New(fault.Failed, "the tables of %s could not be read on the copy: %s", service, server.Problem).
				Try("The branch's Compose files must give it the login that it has in the main checkout.")
		}
	}
}

// readTables lists the tables of the database at an index.
func (c *databaseCopy) readTables(ctx context.Context, index int) dbtables.Server {
	d := c.databases[index]
	container := docker.PlannedContainer("", d.service)
	container.ID, container.State, container.Image = c.started[index].ID, docker.Running, c.model.Image(d.service).Name
	var mountPoints []string
	for _, target := range d.targets() {
		container.Mounts = append(container.Mounts, docker.Mount{Type: docker.VolumeMount, Target: target})
		mountPoints = append(mountPoints, d.service+":"+target)
	}
	if servers := dbtables.Read(ctx, c.engine, []docker.Container{container}, mountPoints); len(servers) > 0 {
		return servers[0]
	}
	return dbtables.Server{Service: d.service, Problem: "no server runs on its data"}
}

// runCommand runs the migration in the container of a database, if that is its service, or else in one of its own.
func (c *databaseCopy) runCommand(ctx context.Context, output io.Writer) (exitCode int, took time.Duration, err error) {
	began := time.Now()
	if i := slices.IndexFunc(c.databases, func(d database) bool { return d.service == c.Service }); i >= 0 && c.Exec {
		streams := docker.Streams{Stdout: output, Stderr: output}
		exitCode, err = c.engine.Exec(ctx, c.started[i].ID, docker.ExecSpec{Command: c.Args}, streams)
		return exitCode, time.Since(began), err
	}
	command := c.Args
	if !c.Exec {
		if command, err = c.commandOf(ctx, c.Service, c.Args); err != nil {
			return 0, 0, err
		}
	}
	container, err := c.engine.StartTemporary(ctx, c.specOf(c.Service, command), output)
	if err != nil {
		return 0, 0, err
	}
	c.started, began = append(c.started, container), time.Now()
	exitCode, err = container.Wait()
	return exitCode, time.Since(began), err
}
