import { useState } from "preact/hooks";
import { type Approval, approvals, callOperation, isTeamServer, localApi, unwrap } from "../api.ts";
import { pluralize } from "../format.ts";
import { useMutation, useQuery } from "../query.ts";
import { ActionButton, showError } from "./actions.tsx";
import { ErrorNotice, RelativeTime } from "./basics.tsx";

let grantable: string[] = [];

export function setGrantable(actions: string[]) {
  grantable = actions;
}

/** Shows the grant that "Approve, and allow" has made, as it stands now. */
export function GrantNotice({ id }: { id: string }) {
  const { data, problem } = useQuery(() => callOperation("grants_list"), ["inbox"], [id]);
  if (!data) {
    return <ErrorNotice text={problem} />;
  }
  const grant = data.grants.find((each) => each.id === id);
  return (
    <div class="notice info result">
      {grant ? (
        <>
          <p role="status">
            Agents may now {grant.max ? `have up to ${pluralize(grant.max, "workspace")}` : `run "${grant.action}"`} in{" "}
            {grant.project.name} without asking. This grant ends <RelativeTime at={grant.expires_at} />.
          </p>
          <ActionButton run={() => callOperation("grant_revoke", { grant_id: id })}>Revoke</ActionButton>
        </>
      ) : (
        <p role="status">The grant that you gave here has ended.</p>
      )}
    </div>
  );
}

export function DecisionForm({ approval: a, onGrant }: { approval: Approval; onGrant: (grantID: string) => void }) {
  const { busy, problem, mutate: send } = useMutation();
  const mutate = (request: () => Promise<unknown>) => {
    document.activeElement?.closest("article")?.focus({ preventScroll: true }); // the focused button is about to be removed
    return send(request);
  };
  const [reason, setReason] = useState("");
  const [typed, setTyped] = useState("");
  const [grantDuration, setGrantDuration] = useState(a.grant_offer?.for ?? "1h");
  const [grantLimit, setGrantLimit] = useState(a.grant_offer?.max ?? 1);
  if (a.decide_at && !isTeamServer) {
    return (
      <footer>
        <a href={a.decide_at}>Decide this on the team's server</a>
      </footer>
    );
  }
  const refusal = a.cannot_approve && <p role="status">You cannot approve this: {a.cannot_approve}.</p>;
  if (a.cannot_reject) {
    return <footer>{refusal}</footer>;
  }
  const isDestructive = a.risk === "DESTRUCTIVE";
  const offer = a.grant_offer;
  const isGrantable = a.proposed_by.role === "agent" && grantable.includes(a.action) && a.project.id && !a.needs_person;
  const approveAndGrant = async () => {
    await approvals.approve(a.id);
    const subject = offer
      ? { action: offer.action, identifier: offer.identifier, max: grantLimit }
      : { action: a.action, identifier: a.project.id };
    // This footer may be unmounted by now, so an error goes to a toast.
    await unwrap(localApi.POST("/api/v1/grants", { body: { ...subject, for: grantDuration } })).then(
      ({ id }) => onGrant(id),
      showError,
    );
  };
  return (
    <footer>
      <ErrorNotice text={problem} />
      {refusal}
      <fieldset disabled={busy}>
        {isDestructive && (
          <label class="full-width">
            <span>
              This destroys data. To go on, type <code>{a.type_to_confirm}</code>
            </span>
            <input autocomplete="off" onInput={(e) => setTyped(e.currentTarget.value)} />
          </label>
        )}
        {!refusal && (
          <button
            type="button"
            class={isDestructive ? "danger" : "primary"}
            disabled={isDestructive && typed !== a.type_to_confirm}
            onClick={() => mutate(() => approvals.approve(a.id))}
          >
            {a.approve_label ?? "Approve"}
          </button>
        )}
        {(offer || isGrantable) && !isDestructive && (
          <form
            class="input-group grant"
            onSubmit={(event) => {
              event.preventDefault();
              mutate(approveAndGrant);
            }}
          >
            <button
              type="submit"
              title={
                offer
                  ? "Agents may then create and use this repository's workspaces, and remove their own, without asking"
                  : `Agents may then run "${a.action}" in ${a.project.name} without asking`
              }
            >
              Approve, and allow {offer && `${offer.action} `}for
            </button>
            <select
              aria-label="How long to allow it"
              value={grantDuration}
              onChange={(e) => setGrantDuration(e.currentTarget.value)}
            >
              <option value="1h">1 hour</option>
              <option value="8h">8 hours</option>
              <option value="7d">7 days</option>
            </select>
            {offer && (
              <label class="limit">
                at most
                <input
                  type="number"
                  min={1}
                  required
                  defaultValue={offer.max}
                  onInput={(e) => setGrantLimit(e.currentTarget.valueAsNumber)}
                />
              </label>
            )}
          </form>
        )}
        <form
          class="input-group grow"
          onSubmit={(event) => {
            event.preventDefault();
            mutate(() => approvals.reject(a.id, reason));
          }}
        >
          <input
            aria-label="Why not"
            placeholder={a.proposed_by.role === "person" ? "Why not?" : "Why not? The agent is told."}
            onInput={(e) => setReason(e.currentTarget.value)}
          />
          <button type="submit">{a.reject_label ?? "Reject"}</button>
        </form>
      </fieldset>
    </footer>
  );
}
