import { useQuery } from "@tanstack/react-query";
import { KeyRound, Plus, Shield, Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { NewPassword } from "../access/NewPassword";
import { cache, refreshInterval } from "../api/cache";
import { api, call, type Schemas } from "../api/client";
import { type Role, useSession } from "../api/session";
import { useSaved } from "../forms/editing";
import {
  ActionDialog,
  ActionsHeading,
  Badge,
  Button,
  Card,
  Loaded,
  Menu,
  Table,
  TextField,
  Time,
} from "../kit";
import { sentenceCase } from "../lib/format";
import { passwordOf, textOf } from "./forms";
import { RoleChoice, roleOf } from "./roles";

interface Question {
  user: Schemas["User"];
  onClose: () => void;
}

// Admins can change themselves, and then their session and tokens change too.
const refresh = () => cache.invalidateQueries();
const pathOf = ({ name }: Schemas["User"]) => ({ params: { path: { user: name } } });

/** Changes the user as the dialog found them. */
function useChange(user: Schemas["User"]) {
  async function read() {
    const { users } = await call(api.GET("/users"));
    return users.find(({ name }) => name === user.name) ?? user;
  }
  const { guard } = useSaved(user, read, (_before, { role }) => `The role is now ${role}.`);
  const path = { user: user.name };
  return (body: { role: Role } | { password: string }) =>
    guard((query) => api.PATCH("/users/{user}", { params: { path, query }, body })).then(refresh);
}

function AddDialog({ onClose }: { onClose: () => void }) {
  const add = (form: FormData) =>
    api
      .POST("/users", {
        body: { name: textOf(form, "name"), role: roleOf(form), password: passwordOf(form) },
      })
      .then(refresh);
  return (
    <ActionDialog title="New user" verb="Add user" action={add} onClose={onClose}>
      <TextField
        label="Name"
        hint="A name with no spaces, or a mail address."
        name="name"
        autoComplete="off"
        required
      />
      <NewPassword label="Password" />
      <RoleChoice chosen="viewer" />
    </ActionDialog>
  );
}

function RoleDialog({ user, onClose }: Question) {
  const change = useChange(user);
  return (
    <ActionDialog
      title={`Change the role of ${user.name}`}
      verb="Change role"
      action={(form) => change({ role: roleOf(form) })}
      onClose={onClose}
    >
      <RoleChoice chosen={user.role} />
    </ActionDialog>
  );
}

function PasswordDialog({ user, onClose }: Question) {
  const change = useChange(user);
  return (
    <ActionDialog
      title={`Set a password for ${user.name}`}
      verb="Set password"
      action={(form) => change({ password: passwordOf(form) })}
      onClose={onClose}
    >
      <p>This signs the user out everywhere.</p>
      <NewPassword label="New password" />
    </ActionDialog>
  );
}

function RemoveDialog({ user, onClose }: Question) {
  return (
    <ActionDialog
      danger
      title={`Remove ${user.name}?`}
      verb="Remove"
      action={() => api.DELETE("/users/{user}", pathOf(user)).then(refresh)}
      onClose={onClose}
    >
      <p>The user's sessions and tokens end at once.</p>
    </ActionDialog>
  );
}

export default function Users() {
  const self = useSession().data?.user;
  const query = useQuery({
    queryKey: ["users"],
    queryFn: () => call(api.GET("/users")),
    refetchInterval: refreshInterval,
  });
  const [dialog, setDialog] = useState<ReactNode>();
  const onClose = () => setDialog(null);
  const itemsFor = (user: Schemas["User"]) => [
    {
      label: "Change role",
      icon: Shield,
      onSelect: () => setDialog(<RoleDialog {...{ user, onClose }} />),
    },
    {
      label: "Set password",
      icon: KeyRound,
      onSelect: () => setDialog(<PasswordDialog {...{ user, onClose }} />),
    },
    {
      label: "Remove",
      icon: Trash2,
      danger: true,
      onSelect: () => setDialog(<RemoveDialog {...{ user, onClose }} />),
    },
  ];
  const add = (
    <Button
      variant="primary"
      icon={Plus}
      onClick={() => setDialog(<AddDialog onClose={onClose} />)}
    >
      New user
    </Button>
  );
  return (
    <Card
      flush
      title="Users"
      description="Each role includes the rights of the roles below it."
      actions={add}
    >
      <Loaded query={query}>
        {({ users }) => (
          <Table label="Users">
            <thead>
              <tr>
                <th>Name</th>
                <th>Role</th>
                <th className="wide-only">Added</th>
                <ActionsHeading />
              </tr>
            </thead>
            <tbody>
              {users.map((user) => (
                <tr key={user.name}>
                  <th scope="row">
                    {user.name} {user.name === self && <Badge>You</Badge>}
                  </th>
                  <td>{sentenceCase(user.role)}</td>
                  <td className="muted wide-only">
                    <Time>{user.created}</Time>
                  </td>
                  <td>
                    <Menu small label={`Actions for ${user.name}`} items={itemsFor(user)} />
                  </td>
                </tr>
              ))}
            </tbody>
          </Table>
        )}
      </Loaded>
      {dialog}
    </Card>
  );
}
