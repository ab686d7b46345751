-- Databases, projects and files.
SELECT;
