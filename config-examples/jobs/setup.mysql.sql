-- Creates the sources of these examples in an empty MySQL or MariaDB database.
-- `rowlift ddl` prints their destinations.

CREATE TABLE customers (
  id         int PRIMARY KEY,
  email      varchar(100) NOT NULL,
  country    char(2) NOT NULL,
  updated_at datetime(6) NOT NULL
);
INSERT INTO customers VALUES
  (1, 'ada@example.com', 'GB', '2024-01-10 09:00:00'),
  (2, 'grace@example.com', 'US', '2024-01-20 09:00:00');

CREATE TABLE orders (
  id          int PRIMARY KEY,
  customer_id int NOT NULL,
  total       decimal(10, 2) NOT NULL,
  ordered_on  date NOT NULL,
  updated_at  datetime(6) NOT NULL,
  FOREIGN KEY (customer_id) REFERENCES customers (id)
);
INSERT INTO orders VALUES
  (1, 1, 39.90, '2024-01-30', '2024-01-30 10:00:00'),
  (2, 2, 36.50, '2024-01-31', '2024-01-31 11:30:00'),
  (3, 1, 12.00, '2024-02-01', '2024-02-01 12:45:00');

CREATE TABLE tmp_import (line text);

-- One table for each tenant.
CREATE TABLE invoices_acme (id int PRIMARY KEY, total decimal(10, 2) NOT NULL);
CREATE TABLE invoices_bolt LIKE invoices_acme;
CREATE TABLE invoices_crux LIKE invoices_acme;
INSERT INTO invoices_acme VALUES (1, 10.00), (2, 20.00);
INSERT INTO invoices_bolt VALUES (1, 30.00);
INSERT INTO invoices_crux VALUES (1, 40.00);
