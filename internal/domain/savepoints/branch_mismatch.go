package savepoints

import (
	"context"
	"slices"
	"sync"
	"time"

	"arbiter/internal/domain/lifecycle"
	"arbiter/internal/domain/projects"
	"arbiter/internal/system/dbtables"
	"arbiter/internal/system/docker"
	"arbiter/internal/system/git"
)

const (
	// maxBranchesCompared bounds the git processes that one search through branches starts.
	maxBranchesCompared = 8
	maxMigrationsShown  = 3
)

// BranchMismatch implements lifecycle.BranchTracker.
func (a API) BranchMismatch(ctx context.Context, p projects.Project) *lifecycle.BranchMismatch {
	return a.mismatchOf(ctx, a.Service.branchStateOf(ctx, p))
}

func (a API) mismatchOf(ctx context.Context, b *branchState) *lifecycle.BranchMismatch {
	if b == nil || b.head.Branch == "" { // HEAD is detached during every rebase and bisection
		return nil
	}
	use, inferred := b.otherBranchUse(ctx)
	if use.Branch == "" {
		return nil
	}
	files := b.differingMigrations(ctx, use)
	if len(files) == 0 || !inferred && b.dataIsGone(ctx) {
		return nil
	}
	return &lifecycle.BranchMismatch{
		Branch: b.head.Branch, DataBranch: use.Branch, Inferred: inferred, Savepoint: a.savepointToSwitchTo(ctx, b, use).Label(),
		Migrations: files[:min(len(files), maxMigrationsShown)], MigrationCount: len(files),
	}
}

// savepointToSwitchTo is branchState.savepointToSwitchTo in the caller's savepoint session. The record is zero after an error.
func (a API) savepointToSwitchTo(ctx context.Context, b *branchState, from branchUse) record {
	scope, err := a.scopeOf(ctx, b.project, ScopeRef{}, "")
	if err != nil {
		return record{}
	}
	all, _ := a.Service.recordsInScope(ctx, scope)
	return b.savepointToSwitchTo(ctx, all, from)
}

// savepointToSwitchTo returns the newest savepoint of the branch that is checked out. If that has none, and the data has
// migrations that it lacks, the newest savepoint without such migrations will do: usually one of the branch that it came from.
func (b *branchState) savepointToSwitchTo(ctx context.Context, newestFirst []record, from branchUse) record {
	own := filter(newestFirst, func(r record) bool { return !r.Safety && !r.Imported })
	if i := slices.IndexFunc(own, func(r record) bool { return r.dataBranch() == b.head.Branch }); i >= 0 {
		return own[i]
	}
	if !b.hasUnknownMigrations(ctx, from) {
		return record{}
	}
	compared := []string{"", from.Branch}
	for _, r := range own {
		if slices.Contains(compared, r.dataBranch()) || len(compared) > maxBranchesCompared {
			continue
		}
		compared = append(compared, r.dataBranch())
		if r.DataBranch == "" && b.checkout.HasPath(ctx, r.Commit, "") && !b.lacksMigrationsOf(ctx, r.Commit) {
			return r
		}
	}
	return record{}
}

// otherBranchUse returns the branch that the data was last used with, or a zero use if that is the one that is checked out.
// People run migrations without Arbiter too, so where the record names no other branch it looks for signs of one.
func (b *branchState) otherBranchUse(ctx context.Context) (use branchUse, inferred bool) {
	if b.last.Branch != "" && b.last.Branch != b.head.Branch {
		return b.last, false
	}
	for _, branch := range b.branchesUsedSince(ctx) {
		if use := (branchUse{Branch: branch}); len(b.differingMigrations(ctx, use)) > 0 {
			use.Commit = b.lastCommitOf(ctx, use)
			return use, true
		}
	}
	return branchUse{}, false
}

// branchesUsedSince lists the other branches on which, since the recorded use, a command was run in a container, a container
// was started, or a migration was committed while a container ran. It is also enough that a container ran, if the tables
// are no longer those of this branch.
func (b *branchState) branchesUsedSince(ctx context.Context) (branches []string) {
	if b.last.CommandsOn != "" {
		branches = append(branches, b.last.CommandsOn)
	}
	periods := filter(b.periods(), func(p git.BranchPeriod) bool {
		return p.Until.After(b.last.At) && p.Branch != b.head.Branch && p.Branch != p.LastCommit
	})
	if len(periods) == 0 {
		return branches
	}
	runs := b.inspectContainers(ctx)
	schemaChanged := sync.OnceValue(func() bool { return b.schemaChanged(ctx) })
	for _, period := range periods[:min(len(periods), maxBranchesCompared)] {
		if b.wasUsedDuring(ctx, period, runs, schemaChanged) {
			branches = append(branches, period.Branch)
		}
	}
	return branches
}

func (b *branchState) wasUsedDuring(
	ctx context.Context, period git.BranchPeriod, runs []docker.Details, schemaChanged func() bool,
) bool {
	ran := false
	for _, run := range runs {
		if run.StartedAt.IsZero() || !run.StartedAt.Before(period.Until) {
			continue
		}
		if run.StartedAt.After(laterOf(period.From, b.last.At)) {
			return true
		}
		ran = ran || run.State.Up() || run.FinishedAt.After(period.Until)
	}
	differ := func(from, to string) bool {
		changed, _ := b.migrationsBetween(ctx, from, to)
		return len(changed) > 0
	}
	return ran && (period.Committed && differ(period.FirstCommit, period.LastCommit) ||
		differ(period.LastCommit, b.head.Commit) && schemaChanged())
}

// schemaChanged reports whether the running databases have other tables or columns than this branch's newest savepoint,
// although the branch has the same migrations as it had then.
func (b *branchState) schemaChanged(ctx context.Context) bool {
	const timeLimit = 5 * time.Second // a status waits for this
	all, _ := queryRecords(ctx, b.service.DB.Reader(), notRemoved+` AND project_id = ? AND NOT safety`, b.project.ID)
	i := slices.IndexFunc(all, func(r record) bool { return !r.Imported && r.dataBranch() == b.head.Branch })
	if i < 0 || len(all[i].Tables) == 0 {
		return false
	}
	if changed, _ := b.migrationsBetween(ctx, all[i].Commit, b.head.Commit); len(changed) > 0 {
		return false
	}
	var volumes []Volume
	for _, stat := range all[i].Stats {
		volumes = append(volumes, stat.Volume)
	}
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	diff := dbtables.Compare(all[i].tablesIn(volumes), b.service.liveTables(ctx, b.containers(ctx), volumes))
	return diff != nil && slices.ContainsFunc(diff.Changes, func(c dbtables.Change) bool { return c.Kind != dbtables.RowsChanged })
}

// containers is empty if the engine cannot tell.
func (b *branchState) containers(ctx context.Context) []docker.Container {
	deployment, _ := b.service.Projects.Deployment(ctx, b.project)
	return deployment.Containers
}

// inspectContainers leaves out what the engine cannot tell.
func (b *branchState) inspectContainers(ctx context.Context) (all []docker.Details) {
	for _, c := range b.containers(ctx) {
		if details, err := b.service.Engine.Inspect(ctx, c.ID); err == nil {
			all = append(all, details)
		}
	}
	return all
}

// dataIsGone reports whether the project has no data from before the recorded use, as after "docker compose down -v".
func (b *branchState) dataIsGone(ctx context.Context) bool {
	deployment, err := b.service.Projects.Deployment(ctx, b.project)
	if err != nil || len(deployment.Summary.Services) == 0 {
		return false
	}
	rules, err := b.service.RulesOf(b.project)
	if err != nil {
		return false
	}
	inv, err := b.service.loadInventory(ctx, deployment, rules)
	if err != nil {
		return false
	}
	covered, err := inv.classifyMounts(ctx, inv.currentMounts())
	return err == nil && !slices.ContainsFunc(covered.existing(), func(m DataMount) bool {
		created, err := time.Parse(time.RFC3339, inv.volumes[m.Source].Created)
		return !m.Empty && (err != nil || !created.After(b.last.At)) // a directory has no such time
	})
}
