-- Connections and toolsets.
SELECT;
