package app

import (
	"bytes"
	"context"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"arbiter/internal/change"
	"arbiter/internal/fault"
)

// Toolset groups operations, so that an agent is told only of those that it needs.
type Toolset string

// The toolsets.
const (
	// Always is in every selection.
	Always     Toolset = ""
	Machine    Toolset = "machine"
	Savepoints Toolset = "savepoints"
)

// ChooseToolsets reads the names of toolsets, or "all". With none it gives those that an agent has by default.
func ChooseToolsets(names []string) ([]Toolset, error) {
	all := []Toolset{Machine, Savepoints}
	var chosen []Toolset
	for _, name := range names {
		if chosen = append(chosen, Toolset(name)); name != "all" && !slices.Contains(all, Toolset(name)) {
			return nil, fault.New(fault.Invalid, "there is no toolset called %q", name).Try("Use machine, savepoints or all.")
		}
	}
	if len(names) == 0 || slices.Contains(names, "all") {
		return all, nil
	}
	return chosen, nil
}

// Effect is what calling an operation can do.
type Effect int

// The effects.
const (
	// Reads changes nothing.
	Reads Effect = iota
	// Probes changes nothing, but may connect to other machines that a person has allowed.
	Probes
	// Records changes only Arbiter's own records.
	Records
	// Adds is Records for what makes something new each time.
	Adds
	// Proposes stores a plan for a person, and runs it only under a grant.
	Proposes
	// ProposesLoss is Proposes for a plan that may remove or end something.
	ProposesLoss
)

// Operation is one thing that a program can ask of Arbiter.
type Operation struct {
	Name        string
	Description string
	Toolset     Toolset
	Effect      Effect

	input, output reflect.Type
	call          func(context.Context, *App, json.RawMessage) (any, error)
}

func operation[In, Out any](name string, toolset Toolset, effect Effect, run func(*App, context.Context, In) (Out, error), description string) Operation {
	return Operation{
		Name: name, Description: description, Toolset: toolset, Effect: effect, input: reflect.TypeFor[In](), output: reflect.TypeFor[Out](),
		call: func(ctx context.Context, a *App, arguments json.RawMessage) (any, error) {
			var in In
			if err := json.Unmarshal(arguments, &in); err != nil {
				return nil, invalidArguments(err)
			}
			return run(a, ctx, in)
		},
	}
}

// proposal declares an action of the machine whose reply is its proposal.
func proposal[In any](name string, effect Effect, intent func(In) Intent, description string) Operation {
	return action(name, Machine, effect, func(in In) Request[Proposal] { return Plainly(intent(in)) }, description)
}

// action declares a change. If a grant lets its plan start, the reply waits for the outcome.
func action[In, Out any](name string, toolset Toolset, effect Effect, request func(In) Request[Out], description string) Operation {
	return operation(name, toolset, effect, func(a *App, ctx context.Context, in In) (reply Out, err error) {
		r, submit := request(in), a.Propose
		if r.DryRun {
			submit = a.Preview
		}
		p, err := submit(ctx, r.Intent)
		if err == nil && p.Is(change.Running) {
			p, err = a.Await(ctx, p, progressOf(ctx))
		}
		if err != nil {
			return reply, err
		}
		return r.Reply(context.WithoutCancel(ctx), a, p)
	}, description)
}

// Call runs the operation. Its reply, its failure and its progress have all crossed the boundary.
func (o Operation) Call(ctx context.Context, a *App, arguments json.RawMessage, progress func(text string)) (any, *fault.Report) {
	ctx = WithProgress(ctx, func(entry change.Entry) {
		if entry = Outbound(a, entry); entry.Event == change.Measured {
			progress(entry.Gauge.String())
		} else if entry.Text != "" {
			progress(entry.Text)
		}
	})
	if trimmed := bytes.TrimSpace(arguments); len(trimmed) == 0 || string(trimmed) == "null" {
		arguments = json.RawMessage("{}")
	}
	var reply any
	err := o.validate(arguments)
	if err == nil {
		reply, err = o.call(ctx, a, arguments)
	}
	if err != nil {
		failure := Outbound(a, fault.Describe(err))
		a.caller.Log.WarnContext(ctx, o.Name, "by", a.principal.Name, "code", failure.Code, "error", failure.Message)
		return nil, &failure
	}
	a.caller.Log.InfoContext(ctx, o.Name, "by", a.principal.Name)
	return Outbound(a, reply), nil
}

func (o Operation) validate(arguments json.RawMessage) error {
	resolved, err := o.InputSchema().Resolve(nil)
	if err != nil {
		return err
	}
	var instance any
	if err = json.Unmarshal(arguments, &instance); err == nil {
		err = resolved.Validate(instance)
	}
	if err != nil {
		return invalidArguments(err)
	}
	return nil
}

func invalidArguments(err error) error {
	return fault.New(fault.Invalid, "bad arguments: %w", err).Try("Check them against the tool's input schema.")
}

// InputSchema describes the arguments. Unknown ones are refused, so that a misspelt one is not ignored.
func (o Operation) InputSchema() *jsonschema.Schema { return schemaOf(o.input, false) }

// OutputSchema describes the reply. It is open, since later releases may add keys.
func (o Operation) OutputSchema() *jsonschema.Schema { return schemaOf(o.output, true) }

func schemaOf(t reflect.Type, isReply bool) *jsonschema.Schema {
	schema, err := jsonschema.ForType(t, nil)
	if err != nil {
		panic(err) // a mistake in the catalog, which its test finds
	}
	simplify(schema, isReply)
	return schema
}

// simplify drops what would only cost an agent context, and the type lists that some clients cannot take for arguments.
func simplify(s *jsonschema.Schema, isReply bool) {
	if s == nil {
		return
	}
	if len(s.Types) == 2 && s.Types[0] == "null" && (!isReply || slices.Contains(s.Types, "array")) {
		s.Type, s.Types = s.Types[1], nil
	}
	if isReply {
		s.Required, s.Minimum, s.Maximum = nil, nil, nil
		if len(s.Properties) > 0 {
			s.AdditionalProperties = nil
		}
	}
	simplify(s.Items, isReply)
	for _, property := range s.Properties {
		simplify(property, isReply)
	}
}
