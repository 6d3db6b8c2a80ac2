CREATE TABLE orders (id INTEGER PRIMARY KEY, customer TEXT, country TEXT, ordered_on DATE, total REAL);
INSERT INTO orders VALUES
    (1, 'Globex', 'France', '2026-01-12', 1200),
    (2, 'Initech', 'Spain', '2026-02-03', 450),
    (3, 'Globex', 'France', '2026-02-20', 800);
