import { Button, type ButtonProps } from "@mantine/core";
import { Download } from "lucide-react";

export function DownloadButton({
  url,
  label = "Download",
  ...button
}: ButtonProps & { url: string; label?: string }) {
  return (
    <Button
      component="a"
      href={url}
      download
      variant="default"
      leftSection={<Download size={14} />}
      {...button}
    >
      {label}
    </Button>
  );
}
