-- Run once, by the image, on an empty volume. Neither role can connect to the other's databases.
\getenv stepwell_password STEPWELL_PASSWORD
\getenv temporal_password TEMPORAL_PASSWORD

CREATE ROLE stepwell LOGIN PASSWORD :'stepwell_password';
CREATE ROLE temporal LOGIN PASSWORD :'temporal_password';
CREATE DATABASE stepwell OWNER stepwell;
CREATE DATABASE temporal OWNER temporal;
CREATE DATABASE temporal_visibility OWNER temporal;
REVOKE CONNECT ON DATABASE stepwell, temporal, temporal_visibility FROM PUBLIC;
