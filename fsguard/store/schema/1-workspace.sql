-- One row, by which the store of a deleted workspace is recognised.
CREATE TABLE workspace (path BLOB NOT NULL);
