package workspaces

import (
	"context"
	"database/sql"
	"fmt"
	"path/filepath"
	"slices"

	"arbiter/internal/change"
	"arbiter/internal/domain/leases"
	"arbiter/internal/domain/projects"
)

// Unregister is the step that ends what Arbiter's own state holds for a checkout that is gone: its port leases, its grants, its
// pending requests and its registration. Only the registration comes back.
type Unregister struct {
	service  *Service
	Dir      string                  `json:"dir"`
	Projects []projects.Registration `json:"projects"`
	// FormerPorts are how references to its services and dev servers are recognised.
	FormerPorts []projects.FormerPort `json:"former_ports,omitempty"`
	// KeepRegistered is for a checkout whose data stays, or that may come back.
	KeepRegistered bool `json:"keep_registered,omitempty"`
	// HasGrants is whether there were grants to revoke when the plan was made.
	HasGrants bool `json:"has_grants,omitempty"`
	// Parent is Repository.Folder if Dir was in that. The folders between the two go too, as far as they are empty.
	Parent string `json:"parent,omitempty"`
	// IsInverse means that the step registers the projects again.
	IsInverse bool `json:"is_inverse,omitempty"`
}

func (r Unregister) projectIDs() []string {
	var ids []string
	for _, p := range r.Projects {
		ids = append(ids, p.ID)
	}
	return ids
}

func (r Unregister) isAmong(grants []change.Grant) bool {
	return slices.ContainsFunc(grants, func(g change.Grant) bool { return slices.Contains(r.projectIDs(), g.Project.ID) })
}

// Kind implements change.Step.
func (Unregister) Kind() string { return "checkout.unregister/1" }

// Describe implements change.Step.
func (r Unregister) Describe() change.Description {
	if r.IsInverse {
		return change.Description{Title: "Register " + r.Dir + " again", Risk: change.LowRisk, Phase: change.Editing}
	}
	title := "Release the ports of " + r.Dir + ", and end its grants and waiting requests"
	d := change.Description{Title: title, Risk: change.LowRisk, Phase: change.Editing}
	if r.HasGrants {
		d.Losses = []string{"The grants for " + r.Dir + " have to be given again"}
	}
	return d
}

// Ready implements change.Step.
func (Unregister) Ready(context.Context, []change.Step) error { return nil }

// Apply implements change.Step.
func (r Unregister) Apply(ctx context.Context, _ *change.Run) error {
	if r.IsInverse {
		return r.store(ctx, projects.Registration.Restore, r.FormerPorts)
	}
	if r.Parent != "" {
		removeEmptyFolders(r.Dir, filepath.Dir(r.Parent))
	}
	if _, err := (&leases.Service{DB: r.service.DB}).List(ctx); err != nil { // which drops those of folders that are gone
		return err
	}
	if err := r.service.Changes.EndFor(ctx, r.Dir, r.projectIDs()); err != nil || r.KeepRegistered {
		return err
	}
	return r.store(ctx, projects.Registration.MarkRemoved, nil)
}

func (r Unregister) store(
	ctx context.Context, update func(projects.Registration, context.Context, *sql.Tx) error, ports []projects.FormerPort,
) error {
	return r.service.DB.Write(ctx, func(tx *sql.Tx) error {
		for _, p := range r.Projects {
			if err := update(p, ctx, tx); err != nil {
				return fmt.Errorf("update the registration of %s: %w", p.Path, err)
			}
		}
		return projects.ReplaceFormerPorts(ctx, tx, r.Dir, ports)
	})
}

// Verify implements change.Step.
func (r Unregister) Verify(ctx context.Context, run *change.Run) ([]string, error) {
	grants, err := run.Grants(ctx)
	if !r.IsInverse && r.isAmong(grants) {
		return nil, fmt.Errorf("a grant for %s is still active", r.Dir)
	}
	return nil, err
}

// Inverse implements change.Step.
func (r Unregister) Inverse() []change.Step {
	if r.KeepRegistered || len(r.Projects)+len(r.FormerPorts) == 0 {
		return nil
	}
	r.IsInverse = !r.IsInverse
	return []change.Step{r}
}
