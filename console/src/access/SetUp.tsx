import { useLocation, useNavigate } from "react-router-dom";
import { api, call } from "../api/client";
import { switchSession } from "../api/session";
import { Code, TextField } from "../kit";
import { CredentialsForm, Doorway } from "./Doorway";
import { NewPassword } from "./NewPassword";

export function LinkNeeded() {
  return (
    <Doorway
      title="Set up Rowtide"
      intro="Open the one-time set-up link to create the first admin."
    >
      <p>A hub with no admin prints one when it starts. For a new one, run this on its machine:</p>
      <Code label="command">rowtide setup-link --state DIR</Code>
    </Doorway>
  );
}

export function SetUp() {
  const secret = useLocation().hash.slice(1);
  const navigate = useNavigate();
  if (!secret) return <LinkNeeded />;

  async function makeAdmin(credentials: { name: string; password: string }) {
    switchSession(await call(api.POST("/setup", { body: { secret, ...credentials } })));
    navigate("/", { replace: true });
  }

  return (
    <Doorway title="Set up Rowtide" intro="Choose the admin's name and password.">
      <CredentialsForm verb="Create the admin" action={makeAdmin}>
        <TextField
          label="Name"
          hint="To sign in with: a name with no spaces, or a mail address."
          name="name"
          autoComplete="username"
          autoCapitalize="none"
          required
          autoFocus
        />
        <NewPassword label="Password" />
      </CredentialsForm>
    </Doorway>
  );
}
