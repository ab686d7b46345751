import {
  Button,
  Center,
  Code,
  Group,
  Paper,
  PasswordInput,
  Stack,
  Text,
  TextInput,
  Title,
} from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { useNavigate } from "react-router";

import { api } from "@/api/client";
import type { Request } from "@/api/types";
import { Refusal } from "@/ui/states";

import logo from "./logo.svg";
import { begin } from "./session";

function useSigningIn(then?: () => void) {
  return useMutation({
    mutationFn: (body: Request<"post", "/v1/session">["body"]) => api.post("/v1/session", { body }),
    onSuccess(session) {
      begin(session);
      then?.();
    },
  });
}

/** Where a one-time link leads. Its token is in the fragment, which no server logs. */
export function SignInPage() {
  const navigate = useNavigate();
  const signingIn = useSigningIn(() => void navigate("/", { replace: true }));
  const { mutate } = signingIn;
  useEffect(() => {
    function spendToken() {
      const token = new URLSearchParams(location.hash.slice(1)).get("token");
      if (!token) return;
      history.replaceState(history.state, "", location.pathname);
      mutate({ token });
    }
    spendToken();
    addEventListener("hashchange", spendToken);
    return () => removeEventListener("hashchange", spendToken);
  }, [mutate]);
  return <Form signingIn={signingIn} />;
}

/** Stands in for any page until there is a session, so that the address is kept. */
export function SignIn() {
  return <Form signingIn={useSigningIn()} />;
}

function Form({ signingIn }: { signingIn: ReturnType<typeof useSigningIn> }) {
  const [name, setName] = useState("");
  const [password, setPassword] = useState("");
  return (
    <Center component="main" mih="100dvh" p="md">
      <Paper withBorder shadow="sm" p={32} w={380} radius="lg">
        <form
          onSubmit={(event) => {
            event.preventDefault();
            signingIn.mutate({ name: name.trim(), password });
          }}
        >
          <Stack>
            <Group gap={10} mb={4}>
              <img src={logo} alt="" width={32} />
              <Title order={1}>Sign in to Stepwell</Title>
            </Group>
            <TextInput
              label="Name"
              autoComplete="username"
              autoFocus
              required
              withAsterisk={false}
              value={name}
              onChange={({ target }) => setName(target.value)}
            />
            <PasswordInput
              label="Password"
              autoComplete="current-password"
              required
              withAsterisk={false}
              value={password}
              onChange={({ target }) => setPassword(target.value)}
            />
            <Refusal error={signingIn.error} />
            <Button type="submit" size="sm" loading={signingIn.isPending || signingIn.isSuccess}>
              Sign in
            </Button>
            <Text c="dimmed" size="xs">
              No password yet? Open the link that <Code>stepwell dev</Code> printed, or ask an
              administrator for one.
            </Text>
          </Stack>
        </form>
      </Paper>
    </Center>
  );
}
