import { useQuery } from "@tanstack/react-query";
import { KeyRound, Plus } from "lucide-react";
import { useState } from "react";
import { refreshInterval } from "../api/cache";
import { api, call, type Schemas } from "../api/client";
import { useSession } from "../api/session";
import {
  ActionDialog,
  ActionsHeading,
  Badge,
  Button,
  Card,
  Code,
  EmptyState,
  Loaded,
  Notice,
  SelectField,
  Table,
  TextField,
  Time,
} from "../kit";
import { sentenceCase } from "../lib/format";
import { textOf } from "./forms";
import { RoleChoice, roleOf } from "./roles";

type Token = Schemas["Token"];

function Expiry({ token: { expires } }: { token: Token }) {
  if (!expires) return "Never";
  return Date.parse(expires) < Date.now() ? (
    <Badge tone="warning">Expired</Badge>
  ) : (
    <Time>{expires}</Time>
  );
}

function TokenTable({ tokens, onRevoke }: { tokens: Token[]; onRevoke: (token: Token) => void }) {
  if (tokens.length === 0) return <EmptyState icon={KeyRound} title="No tokens yet" />;
  return (
    <Table label="Tokens">
      <thead>
        <tr>
          <th>Name</th>
          <th>User</th>
          <th>Role</th>
          <th className="wide-only">Last used</th>
          <th className="wide-only">Expires</th>
          <ActionsHeading />
        </tr>
      </thead>
      <tbody>
        {tokens.map((token) => (
          <tr key={token.id}>
            <th scope="row">{token.name}</th>
            <td>{token.user}</td>
            <td>{sentenceCase(token.role)}</td>
            <td className="muted wide-only">
              {token.last_used ? <Time>{token.last_used}</Time> : "Never"}
            </td>
            <td className="muted wide-only">
              <Expiry token={token} />
            </td>
            <td>
              <Button small aria-label={`Revoke ${token.name}`} onClick={() => onRevoke(token)}>
                Revoke
              </Button>
            </td>
          </tr>
        ))}
      </tbody>
    </Table>
  );
}

export default function Tokens() {
  const ownRole = useSession().data?.role;
  const query = useQuery({
    queryKey: ["tokens"],
    queryFn: () => call(api.GET("/tokens")),
    refetchInterval: refreshInterval,
  });
  const [isAdding, setAdding] = useState(false);
  const [made, setMade] = useState<Schemas["NewToken"]>();
  const [doomed, setDoomed] = useState<Token>();

  async function create(form: FormData) {
    const body = {
      name: textOf(form, "name"),
      role: roleOf(form),
      days: Number(form.get("days")) || undefined,
    };
    setMade(await call(api.POST("/tokens", { body })));
    await query.refetch();
  }

  async function revoke(token: string) {
    await api.DELETE("/tokens/{token}", { params: { path: { token } } });
    if (token === made?.id) setMade(undefined);
    await query.refetch();
  }

  return (
    <>
      {made && (
        <Notice tone="good">
          <strong>Copy the token {made.name} now. It is shown only this once.</strong>
          <Code label="token">{made.secret}</Code>
        </Notice>
      )}
      <Card
        flush
        title="API tokens"
        description="For scripts, Prometheus, and the command line's ROWTIDE_TOKEN."
        actions={
          <Button variant="primary" icon={Plus} onClick={() => setAdding(true)}>
            New token
          </Button>
        }
      >
        <Loaded query={query}>
          {({ tokens }) => <TokenTable tokens={tokens} onRevoke={setDoomed} />}
        </Loaded>
      </Card>
      {isAdding && (
        <ActionDialog
          title="New token"
          verb="Create token"
          action={create}
          onClose={() => setAdding(false)}
        >
          <TextField
            label="Name"
            hint="What it is for."
            name="name"
            maxLength={100}
            autoComplete="off"
            required
          />
          <RoleChoice chosen="viewer" highest={ownRole} />
          <SelectField label="Expires" name="days" defaultValue="90">
            {[7, 30, 90, 365].map((days) => (
              <option key={days} value={days}>
                In {days} days
              </option>
            ))}
            <option value="">Never</option>
          </SelectField>
        </ActionDialog>
      )}
      {doomed && (
        <ActionDialog
          danger
          title={`Revoke ${doomed.name}?`}
          verb="Revoke"
          action={() => revoke(doomed.id)}
          onClose={() => setDoomed(undefined)}
        >
          <p>Whatever uses this token is refused from now on.</p>
        </ActionDialog>
      )}
    </>
  );
}
