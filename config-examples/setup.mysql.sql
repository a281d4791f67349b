-- Creates the examples' tables in an empty MySQL or MariaDB database.

-- Sources.
CREATE TABLE customers (
  id      int PRIMARY KEY,
  name    varchar(100) NOT NULL,
  country char(2) NOT NULL
);
INSERT INTO customers VALUES (1, 'Ada', 'GB'), (2, 'Grace', 'US'), (3, 'Edsger', 'NL');

CREATE TABLE orders (
  id          int PRIMARY KEY,
  customer_id int NOT NULL,
  status      enum('open', 'paid', 'shipped') NOT NULL,
  total       decimal(10, 2) NOT NULL,
  updated_at  datetime(6) NOT NULL
);
INSERT INTO orders VALUES
  (1, 1, 'shipped', 39.90, '2024-01-30 10:00:00.250000'),
  (2, 2, 'paid', 36.50, '2024-01-31 11:30:00.500000'),
  (3, 1, 'open', 12.00, '2024-01-31 12:45:00.750000');

CREATE TABLE payments (
  id       bigint PRIMARY KEY,
  order_id int NOT NULL,
  amount   decimal(10, 2) NOT NULL
);
INSERT INTO payments VALUES (1, 1, 39.90), (2, 2, 36.50);

-- Row 2's country is too long for the destination.
CREATE TABLE signups (
  id      int PRIMARY KEY,
  email   varchar(100) NOT NULL,
  country varchar(50) NOT NULL
);
INSERT INTO signups VALUES
  (1, 'ada@example.com', 'GB'),
  (2, 'grace@example.com', 'United States'),
  (3, 'edsger@example.com', 'NL');

-- Destinations.
CREATE TABLE products_copy (
  id    int PRIMARY KEY,
  name  varchar(100) NOT NULL,
  price decimal(10, 2) NOT NULL
) CHARACTER SET utf8mb4;

CREATE TABLE page_views_archive (
  page      varchar(100) NOT NULL,
  viewed_at datetime(6) NOT NULL
);

CREATE TABLE daily_views (
  view_date date PRIMARY KEY,
  views     bigint NOT NULL
);
