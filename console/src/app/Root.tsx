import { SignIn } from "../access/SignIn";
import { useWatchedSession } from "../api/session";
import { Loaded } from "../kit";
import { Frame } from "./Frame";

/** Sign-in takes the place of any page and keeps its address, so a deep link survives it. */
export function Root() {
  return (
    <Loaded query={useWatchedSession()}>
      {(session) => (session ? <Frame session={session} /> : <SignIn />)}
    </Loaded>
  );
}
