-- A row in every table of revision 0005. Never edit it: later migrations must open it as it is.
INSERT INTO alerts (id, type, subject, message, raised_at, resolved_at, resolved_by, resolution) VALUES
	(1, 'calendar_clash', 'lake 2027-01-16 01a2e7d6-cc86-73e8-a1f9-3f82d2275ece airbnb', 'Lake, 2027-01-16 to 2027-01-17: a booking made here and airbnb both have it.', '2027-01-05 21:52:24.078337+00', NULL, NULL, NULL);
INSERT INTO warehouses (id, code, name, timezone, cut_off) VALUES
	(1, 'main', 'Main', 'UTC', NULL);
INSERT INTO customers (id, ref, name, email, vip, active, warehouse_id, credit_limit, exposure) VALUES
	(1, 'bistro', 'Bistro', NULL, true, true, 1, 5000.00, 342.15);
INSERT INTO units (id, code, name, description, active, timezone, max_guests, prep_nights, pay_on_arrival, nightly_rate, seasons, min_nights, max_nights, cleaning_fee, tax_rate, cancellation, clashes) VALUES
	(1, 'lake', 'Lake', '', true, 'UTC', 4, 1, true, 100.00, '[]', 1, 365, 0.00, 0, '[{"refund": "1", "days_before": 1}]', '[{"end": "2027-01-17", "first": "2027-01-16", "parties": ["01a2e7d6-cc86-73e8-a1f9-3f82d2275ece", "airbnb"], "subject": "lake 2027-01-16 01a2e7d6-cc86-73e8-a1f9-3f82d2275ece airbnb"}]');
INSERT INTO feeds (id, unit_id, name, created_at, url, requested_at, last_attempt_at, last_success_at, last_error, was_empty, export_token, exported, due_at, patience_seconds) VALUES
	(1, 1, 'airbnb', '2027-01-05 21:52:23.939592+00', 'https://calendar.example/lake.ics', '2027-01-05 21:52:23.975309+00', '2027-01-05 21:52:24.065536+00', '2027-01-05 21:52:24.065536+00', NULL, false, 'M4vp4h74v6db1ezJAzvqU7exHowZgG5X', '{}', NULL, 10);
INSERT INTO orders (id, cart_id, cart_revision, customer_id, placed_by, status, failure, errors, has_waited, contact, delivery_date, po_number, note, method, action_url, expected_total, net, tax, paid, refunded, charge_id, exposure, created_at, moved_at, lock_expires_at, confirmed_at, due_at, patience_seconds) VALUES
	('01a2e7d6-c17e-733c-a888-78e69cdb939b', '01a2e7d6-c178-77bb-a546-366bee9f1796', 1, 1, 'buyer', 'confirmed', NULL, 0, false, NULL, NULL, NULL, NULL, 'invoice', NULL, NULL, 142.15, 0.00, 0, 0, NULL, 142.15, '2027-01-05 21:52:20.862326+00', '2027-01-05 21:52:21.144493+00', '2027-01-05 21:57:21.088499+00', '2027-01-05 21:52:21.144493+00', NULL, 10),
	('01a2e7d6-c329-7544-b723-299ed6a87e9d', '01a2e7d6-c324-73fb-ac27-5f1a39b2ea05', 1, 1, 'buyer', 'cancelled', NULL, 0, false, NULL, NULL, NULL, NULL, 'card', NULL, NULL, 0.00, 0.00, 0.00, 19.00, 'pi_1', 0, '2027-01-05 21:52:21.289521+00', '2027-01-05 21:52:23.325585+00', '2027-01-05 21:57:21.351215+00', '2027-01-05 21:52:23.181602+00', NULL, 10),
	('01a2e7d6-cc2b-779b-871b-58d06d807284', '01a2e7d6-cc0b-7391-bba9-eae4a676ae56', 1, 1, 'buyer', 'confirmed', NULL, 0, false, NULL, NULL, NULL, NULL, 'invoice', NULL, NULL, 200.00, 0.00, 0, 0, NULL, 200.00, '2027-01-05 21:52:23.591726+00', '2027-01-05 21:52:23.821192+00', '2027-01-05 21:57:23.760098+00', '2027-01-05 21:52:23.821192+00', NULL, 10),
	('01a2e7d6-d229-724e-8bea-64fe4af17fed', '01a2e7d6-d21b-7187-b227-bd876e324803', 1, 1, 'buyer', 'queued', NULL, 0, false, NULL, NULL, NULL, NULL, 'invoice', NULL, NULL, NULL, NULL, 0, 0, NULL, 0, '2027-01-05 21:52:25.127059+00', '2027-01-05 21:52:25.127059+00', NULL, NULL, '2027-01-05 21:52:35.127059+00', 10);
INSERT INTO bookings (id, unit_id, kind, check_in, check_out, prep_nights, created_at, is_hard, cart_id, guest_address, expires_at, lapses_at, order_id, reason, feed_id, is_echo) VALUES
	('01a2e7d6-cc86-73e8-a1f9-3f82d2275ece', 1, 'stay', '2027-01-15', '2027-01-17', 1, '2027-01-05 21:52:23.680031+00', true, NULL, NULL, NULL, NULL, '01a2e7d6-cc2b-779b-871b-58d06d807284', NULL, NULL, false),
	('01a2e7d6-cd64-7476-96a1-b101a43bcb43', 1, 'block', '2027-01-25', '2027-01-26', 0, '2027-01-05 21:52:23.906389+00', true, NULL, NULL, NULL, NULL, NULL, 'Painting', NULL, false),
	('01a2e7d6-ce03-7183-95df-ac8459de147d', 1, 'external', '2027-01-16', '2027-01-17', 0, '2027-01-05 21:52:24.055122+00', true, NULL, NULL, NULL, NULL, NULL, 'airbnb', 1, false),
	('01a2e7d6-ce04-7015-981c-f6783277c3be', 1, 'external', '2027-02-04', '2027-02-05', 0, '2027-01-05 21:52:24.055122+00', true, NULL, NULL, NULL, NULL, NULL, 'airbnb', 1, false),
	('01a2e7d6-d125-773e-b441-bd549c69ab09', 1, 'stay', '2027-02-14', '2027-02-15', 1, '2027-01-05 21:52:24.866293+00', false, '01a2e7d6-d10d-71b3-9c05-6ec09ebc068d', NULL, '2027-01-05 22:27:24.866293+00', '2027-01-05 22:28:24.866293+00', NULL, NULL, NULL, false);
INSERT INTO breaches (measure, subject, since, is_told) VALUES
	('blocking_ratio', '', '2027-01-05 21:52:24.981109+00', false),
	('product_blocking_ratio', 'COD in main', '2027-01-05 21:52:24.981988+00', false);
INSERT INTO cards (id, stripe_customer, payment_method, setup_session, due_at, patience_seconds) VALUES
	(1, 'cus_bistro', 'pm_card_visa', NULL, NULL, 10);
INSERT INTO carts (id, status, customer_id, warehouse_id, key_id, guest_address, is_one_call, kinds, order_id, revision, pending_changes, was_declined, created_at, first_held_at, warned_until) VALUES
	('01a2e7d6-bdaf-7326-bb1f-d30608229d83', 'open', 1, 1, 2, NULL, false, '{stock}', NULL, 1, 0, false, '2027-01-05 21:18:19.906484+00', '2027-01-05 21:18:19.897354+00', NULL),
	('01a2e7d6-c324-73fb-ac27-5f1a39b2ea05', 'ordered', 1, 1, 2, NULL, true, '{stock}', '01a2e7d6-c329-7544-b723-299ed6a87e9d', 1, 0, false, '2027-01-05 21:52:21.286534+00', '2027-01-05 21:52:21.322517+00', NULL),
	('01a2e7d6-cc0b-7391-bba9-eae4a676ae56', 'ordered', 1, 1, 2, NULL, true, '{stay}', '01a2e7d6-cc2b-779b-871b-58d06d807284', 1, 0, false, '2027-01-05 21:52:23.579993+00', '2027-01-05 21:52:23.680031+00', NULL),
	('01a2e7d6-d10d-71b3-9c05-6ec09ebc068d', 'open', 1, 1, 2, NULL, false, '{stay,stock}', NULL, 2, 1, false, '2027-01-05 21:52:24.871862+00', '2027-01-05 21:52:24.854053+00', NULL),
	('01a2e7d6-d21b-7187-b227-bd876e324803', 'checking_out', 1, 1, 2, NULL, true, '{stock}', '01a2e7d6-d229-724e-8bea-64fe4af17fed', 1, 1, false, '2027-01-05 21:52:25.12197+00', NULL, NULL),
	('01a2e7d6-c178-77bb-a546-366bee9f1796', 'ordered', 1, 1, 2, NULL, true, '{stock}', '01a2e7d6-c17e-733c-a888-78e69cdb939b', 1, 0, false, '2027-01-05 21:52:20.857625+00', '2027-01-05 21:52:21.042729+00', NULL);
INSERT INTO cart_changes (id, cart_id, asks, due_at, patience_seconds) VALUES
	(4, '01a2e7d6-d10d-71b3-9c05-6ec09ebc068d', '[{"kind": "stock", "label": "COD", "price": "9.5", "removes": false, "quantity": "81", "stock_id": 1, "tax_rate": "0", "on_shortage": "ask"}]', '2027-01-05 21:52:35.062056+00', 10),
	(5, '01a2e7d6-d21b-7187-b227-bd876e324803', '[{"kind": "stock", "label": "COD", "price": "9.5", "removes": false, "quantity": "1", "stock_id": 1, "tax_rate": "0", "on_shortage": "refuse"}]', '2027-01-05 21:52:35.123442+00', 10);
INSERT INTO categories (name, ttl_seconds) VALUES
	('fish', 600);
INSERT INTO charges (id, order_id, amount, currency, is_kept, at) VALUES
	('pi_1', '01a2e7d6-c329-7544-b723-299ed6a87e9d', 19.00, 'EUR', true, '2027-01-05 21:52:23.122804+00');
INSERT INTO events ("position", id, at, type, order_id, data) VALUES
	(804, 47, '2027-01-05 21:52:20.870375+00', 'order.queued', '01a2e7d6-c17e-733c-a888-78e69cdb939b', '{"cart_id": "01a2e7d6-c178-77bb-a546-366bee9f1796", "customer": "bistro", "order_id": "01a2e7d6-c17e-733c-a888-78e69cdb939b"}'),
	(809, 56, '2027-01-05 21:52:21.259775+00', 'stock.moved', NULL, '{"sku": "COD", "kind": "shipment", "change": "-9.7", "reason": null, "on_hand": "90.3", "warehouse": "main"}'),
	(809, 57, '2027-01-05 21:52:21.259832+00', 'order.shipped', '01a2e7d6-c17e-733c-a888-78e69cdb939b', '{"by": "staff", "lines": [{"sku": "COD", "quantity": "9.7"}], "order_id": "01a2e7d6-c17e-733c-a888-78e69cdb939b"}'),
	(810, 58, '2027-01-05 21:52:21.296526+00', 'order.queued', '01a2e7d6-c329-7544-b723-299ed6a87e9d', '{"cart_id": "01a2e7d6-c324-73fb-ac27-5f1a39b2ea05", "customer": "bistro", "order_id": "01a2e7d6-c329-7544-b723-299ed6a87e9d"}'),
	(819, 66, '2027-01-05 21:52:23.357305+00', 'refund.started', '01a2e7d6-c329-7544-b723-299ed6a87e9d', '{"amount": "19.00", "reason": "cancelled by bistro", "order_id": "01a2e7d6-c329-7544-b723-299ed6a87e9d"}'),
	(819, 67, '2027-01-05 21:52:23.357367+00', 'order.cancelled', '01a2e7d6-c329-7544-b723-299ed6a87e9d', '{"reason": "cancelled by bistro", "seconds": 0.143983, "order_id": "01a2e7d6-c329-7544-b723-299ed6a87e9d"}'),
	(756, 1, '2027-01-05 21:18:19.202259+00', 'key.issued', NULL, '{"name": "staff", "role": "staff", "key_id": 1}'),
	(759, 2, '2027-01-05 21:18:19.408991+00', 'stock.moved', NULL, '{"sku": "COD", "kind": "receipt", "change": "100", "reason": null, "on_hand": "100", "warehouse": "main"}'),
	(761, 3, '2027-01-05 21:18:19.487333+00', 'stock.moved', NULL, '{"sku": "HAM", "kind": "receipt", "change": "3", "reason": null, "on_hand": "3", "warehouse": "main"}'),
	(764, 4, '2027-01-05 21:18:19.723417+00', 'card.saved', NULL, '{"customer_id": 1}'),
	(765, 5, '2027-01-05 21:18:19.76548+00', 'key.issued', NULL, '{"name": "bistro", "role": "buyer", "key_id": 2}'),
	(768, 6, '2027-01-05 21:18:19.914879+00', 'hold.requested', NULL, '{"sku": "COD", "vip": true, "held": "1", "short": false, "cart_id": "01a2e7d6-bdaf-7326-bb1f-d30608229d83", "pool_used": "0", "requested": "1", "warehouse": "main", "cut_by_minimum": false}'),
	(824, 69, '2027-01-05 21:52:23.604626+00', 'order.queued', '01a2e7d6-cc2b-779b-871b-58d06d807284', '{"cart_id": "01a2e7d6-cc0b-7391-bba9-eae4a676ae56", "customer": "bistro", "order_id": "01a2e7d6-cc2b-779b-871b-58d06d807284"}'),
	(837, 75, '2027-01-05 21:52:23.919112+00', 'unit.blocked', NULL, '{"unit": "lake", "check_in": "2027-01-25", "check_out": "2027-01-26"}'),
	(844, 79, '2027-01-05 21:52:24.876845+00', 'hold.requested', NULL, '{"sku": "COD", "vip": true, "held": "80", "short": false, "cart_id": "01a2e7d6-d10d-71b3-9c05-6ec09ebc068d", "pool_used": "0", "requested": "80", "warehouse": "main", "cut_by_minimum": false}'),
	(851, 80, '2027-01-05 21:52:25.135329+00', 'order.queued', '01a2e7d6-d229-724e-8bea-64fe4af17fed', '{"cart_id": "01a2e7d6-d21b-7187-b227-bd876e324803", "customer": "bistro", "order_id": "01a2e7d6-d229-724e-8bea-64fe4af17fed"}'),
	(770, 7, '2027-01-05 21:35:20.048286+00', 'hold.expired', NULL, '{"sku": "COD", "cart_id": "01a2e7d6-bdaf-7326-bb1f-d30608229d83", "quantity": "1", "warehouse": "main", "extensions": 0, "life_seconds": 660}'),
	(842, 78, '2027-01-05 21:52:24.126534+00', 'user.invited', NULL, '{"role": "staff", "user_id": 1}'),
	(799, 46, '2027-01-05 21:52:20.811477+00', 'tuning.changed', NULL, '{"sku": "COD", "after": "720", "setting": "ttl_seconds"}'),
	(805, 48, '2027-01-05 21:52:21.051367+00', 'hold.requested', NULL, '{"sku": "COD", "vip": true, "held": "10", "short": false, "cart_id": "01a2e7d6-c178-77bb-a546-366bee9f1796", "pool_used": "0", "requested": "10", "warehouse": "main", "cut_by_minimum": false}'),
	(805, 49, '2027-01-05 21:52:21.051409+00', 'hold.requested', NULL, '{"sku": "HAM", "vip": true, "held": "3", "short": true, "cart_id": "01a2e7d6-c178-77bb-a546-366bee9f1796", "pool_used": "0", "requested": "5", "warehouse": "main", "cut_by_minimum": false}'),
	(805, 50, '2027-01-05 21:52:21.051414+00', 'order.validated', '01a2e7d6-c17e-733c-a888-78e69cdb939b', '{"seconds": 0.174927, "order_id": "01a2e7d6-c17e-733c-a888-78e69cdb939b"}'),
	(806, 51, '2027-01-05 21:52:21.101384+00', 'order.locked', '01a2e7d6-c17e-733c-a888-78e69cdb939b', '{"seconds": 0.051246, "order_id": "01a2e7d6-c17e-733c-a888-78e69cdb939b"}'),
	(807, 52, '2027-01-05 21:52:21.119355+00', 'order.paid', '01a2e7d6-c17e-733c-a888-78e69cdb939b', '{"seconds": 0.026401, "order_id": "01a2e7d6-c17e-733c-a888-78e69cdb939b"}'),
	(808, 53, '2027-01-05 21:52:21.162594+00', 'hold.ordered', NULL, '{"sku": "COD", "cart_id": "01a2e7d6-c178-77bb-a546-366bee9f1796", "quantity": "10", "warehouse": "main", "extensions": 0, "life_seconds": 0}'),
	(808, 54, '2027-01-05 21:52:21.162646+00', 'hold.ordered', NULL, '{"sku": "HAM", "cart_id": "01a2e7d6-c178-77bb-a546-366bee9f1796", "quantity": "3", "warehouse": "main", "extensions": 0, "life_seconds": 0}'),
	(808, 55, '2027-01-05 21:52:21.162652+00', 'order.confirmed', '01a2e7d6-c17e-733c-a888-78e69cdb939b', '{"total": "145.00", "seconds": 0.029593, "customer": "bistro", "order_id": "01a2e7d6-c17e-733c-a888-78e69cdb939b"}'),
	(811, 59, '2027-01-05 21:52:21.333213+00', 'hold.requested', NULL, '{"sku": "COD", "vip": true, "held": "2", "short": false, "cart_id": "01a2e7d6-c324-73fb-ac27-5f1a39b2ea05", "pool_used": "0", "requested": "2", "warehouse": "main", "cut_by_minimum": false}'),
	(811, 60, '2027-01-05 21:52:21.333265+00', 'order.validated', '01a2e7d6-c329-7544-b723-299ed6a87e9d', '{"seconds": 0.031181, "order_id": "01a2e7d6-c329-7544-b723-299ed6a87e9d"}'),
	(812, 61, '2027-01-05 21:52:21.360616+00', 'order.locked', '01a2e7d6-c329-7544-b723-299ed6a87e9d', '{"seconds": 0.030513, "order_id": "01a2e7d6-c329-7544-b723-299ed6a87e9d"}'),
	(813, 62, '2027-01-05 21:52:21.402637+00', 'order.awaiting_payment', '01a2e7d6-c329-7544-b723-299ed6a87e9d', '{"seconds": 0.026773, "order_id": "01a2e7d6-c329-7544-b723-299ed6a87e9d"}'),
	(814, 63, '2027-01-05 21:52:23.143656+00', 'order.paid', '01a2e7d6-c329-7544-b723-299ed6a87e9d', '{"charge": "pi_1", "seconds": 1.740988, "order_id": "01a2e7d6-c329-7544-b723-299ed6a87e9d"}'),
	(815, 64, '2027-01-05 21:52:23.191028+00', 'hold.ordered', NULL, '{"sku": "COD", "cart_id": "01a2e7d6-c324-73fb-ac27-5f1a39b2ea05", "quantity": "2", "warehouse": "main", "extensions": 0, "life_seconds": 1}'),
	(815, 65, '2027-01-05 21:52:23.191071+00', 'order.confirmed', '01a2e7d6-c329-7544-b723-299ed6a87e9d', '{"total": "19.00", "seconds": 0.062626, "customer": "bistro", "order_id": "01a2e7d6-c329-7544-b723-299ed6a87e9d"}'),
	(820, 68, '2027-01-05 21:52:23.488346+00', 'refund.succeeded', '01a2e7d6-c329-7544-b723-299ed6a87e9d', '{"amount": "19.00", "order_id": "01a2e7d6-c329-7544-b723-299ed6a87e9d"}'),
	(833, 70, '2027-01-05 21:52:23.71741+00', 'order.validated', '01a2e7d6-cc2b-779b-871b-58d06d807284', '{"seconds": 0.0807, "order_id": "01a2e7d6-cc2b-779b-871b-58d06d807284"}'),
	(834, 71, '2027-01-05 21:52:23.773496+00', 'order.locked', '01a2e7d6-cc2b-779b-871b-58d06d807284', '{"seconds": 0.087672, "order_id": "01a2e7d6-cc2b-779b-871b-58d06d807284"}'),
	(835, 72, '2027-01-05 21:52:23.79647+00', 'order.paid', '01a2e7d6-cc2b-779b-871b-58d06d807284', '{"seconds": 0.034756, "order_id": "01a2e7d6-cc2b-779b-871b-58d06d807284"}'),
	(836, 73, '2027-01-05 21:52:23.841948+00', 'hold.ordered', NULL, '{"unit": "lake", "cart_id": "01a2e7d6-cc0b-7391-bba9-eae4a676ae56", "check_in": "2027-01-15", "check_out": "2027-01-17", "life_seconds": 0}'),
	(836, 74, '2027-01-05 21:52:23.842005+00', 'order.confirmed', '01a2e7d6-cc2b-779b-871b-58d06d807284', '{"total": "200.00", "seconds": 0.026338, "customer": "bistro", "order_id": "01a2e7d6-cc2b-779b-871b-58d06d807284"}'),
	(840, 76, '2027-01-05 21:52:24.090841+00', 'feed.changed', NULL, '{"feed": "airbnb", "unit": "lake", "freed": 0, "closed": 2}'),
	(840, 77, '2027-01-05 21:52:24.090904+00', 'alert.raised', NULL, '{"alert": "calendar_clash", "message": "Lake, 2027-01-16 to 2027-01-17: a booking made here and airbnb both have it.", "subject": "lake 2027-01-16 01a2e7d6-cc86-73e8-a1f9-3f82d2275ece airbnb", "alert_id": 1}');
INSERT INTO idempotency_keys (digest, request_digest, sealed_answer, created_at) VALUES
	('\x7546c4793d9335decfa4c3ca2b0ff3d6e407f6395af7f0b60149d9f886a7d7ae', '\x6604635699fbce60d8338ac04acba06bfcb6cf7f25341489018d528afbc9e003', '\x67414141414142725057595a6b635638593847584174393236555a30396d565041333656714a4678747239794749767665465f7752626d566b304e4d747a664c4c5f495734776d645f4f6351333837644f364f435576346f387476733150645a4a2d6f584372444d78526c436a6a6679774b6b5547374750346c7173557a593165595358372d43525f7a66617768564159316c564e6d7a39726d6537786670743479736a6439626370725a4d387676656a2d725151435778754c5a72315052624c5f426b724667586a5069535a5f5337344e61486b6a6c457a55626c66416c5670762d615a4e55556a46666a5465504d464a49585958644e7738524c4e54397462315f4f667a652d5a73776b764b54506832786b4e655a4a4e7930423134725f51594e554e46445a654d4f3368744a4545615741545645344873536b384e44464a2d456d4c42536d4c31325453704f4a4a7935635278793944727a714c38634c63584f376c394954774f3334694446734b79342d4a6f31794c2d3249623446305f4b586c524c33527249357454463732426f6741756f70476b566a4372515f5a6f57453473426c6673695a4a78326d305766616863696b74756b5566425356657854616e7236385a304c61774373643244623151727747467a32336f46666b2d6a415435365041755f7959386250674d48387332576e53764c6652464c59724e497478735575676d52367668786e63766670356e526568316f506250433233395342724b71747a79623749614e6e4245316f686d776b586f655945566c3950784542484f79596d72377069504b7269416b546d4943526f58616a7a43474c51713843496d7752794e5764695672574a68396b7876746e62445f397837516f5453687251556749752d49346774437645516d5461474c345a7a6b69724e3365513152454e78704177465a3765616d7a77376549446c2d43396a6650332d7942694b634a53306c507130516250763454495546716761704f614242567a554a6b626c6678446b41346b6b75307037574d5655454a44697051546f7a7072454b3844492d6144466d523374686139354b526e44506d75424f73564430435145364d534f593772714b5955463634346f414631417a494d7144703531447a464a574c79674149394878586578397a4f7a41586748502d5773684457794448774b664a3872534f34742d624e7a6e735f39514665794847503444533574597a4a386d6e4271794b47686d4d486c66795a2d5f4e635f325175324b4d5267664155754b6c434e36773d3d', '2027-01-05 21:52:25.134232+00');
INSERT INTO installation (id, currency, secret, is_demo, feed_offset, tallied_to, pulse_at) VALUES
	(true, 'EUR', 'not-a-secret', false, 0, 846, '2027-01-05 21:52:24.916292+00');
INSERT INTO keys (id, digest, name, role, customer_id, created_at, revoked_at) VALUES
	(1, '\x9cbd5b3ba65562d25a4d4b1128393366e7cf1d68aee793a67d5e582c8f67011d', 'staff', 'staff', NULL, '2027-01-05 21:18:19.194657+00', NULL),
	(2, '\x0e3f61d63e5f5cdf87649510b62036b6c5013cfdc3bfb96a21d9169a45978aea', 'bistro', 'buyer', 1, '2027-01-05 21:18:19.763304+00', NULL);
INSERT INTO outlets (id, url, secret, types, cursor, busy_until, failures) VALUES
	(0, NULL, NULL, '{}', '848-0', '2027-01-05 21:18:19.091285+00', 0),
	(1, 'https://erp.example/hook', 'whsec_69iU/Y5YmHY1wc+y54rRCqQ2f5+22UbJ4x+TZtZ9ojY=', '{order.confirmed}', '849-0', '2027-01-05 21:18:19.513394+00', 0);
INSERT INTO messages (id, outlet_id, order_id, content, created_at, due_at, attempts, last_error, sent_at) VALUES
	('01a2e7d6-d1ac-7263-97e4-16af3036ce01', 1, NULL, '{"at": "2027-01-05T21:52:21.162652Z", "id": 55, "data": {"total": "145.00", "seconds": 0.029593, "customer": "bistro", "order_id": "01a2e7d6-c17e-733c-a888-78e69cdb939b"}, "type": "order.confirmed"}', '2027-01-05 21:52:25.005479+00', '2027-01-05 21:52:24.999181+00', 0, NULL, NULL),
	('01a2e7d6-d1ad-71fb-9766-c2f272fc9075', 1, NULL, '{"at": "2027-01-05T21:52:23.191071Z", "id": 65, "data": {"total": "19.00", "seconds": 0.062626, "customer": "bistro", "order_id": "01a2e7d6-c329-7544-b723-299ed6a87e9d"}, "type": "order.confirmed"}', '2027-01-05 21:52:25.006033+00', '2027-01-05 21:52:24.999181+00', 0, NULL, NULL),
	('01a2e7d6-d1ad-71fb-9766-c2f330712f0a', 1, NULL, '{"at": "2027-01-05T21:52:23.842005Z", "id": 74, "data": {"total": "200.00", "seconds": 0.026338, "customer": "bistro", "order_id": "01a2e7d6-cc2b-779b-871b-58d06d807284"}, "type": "order.confirmed"}', '2027-01-05 21:52:25.006045+00', '2027-01-05 21:52:24.999181+00', 0, NULL, NULL);
INSERT INTO payments (id, method, buyer, amount, request, provider_id, created_at, deadline, timed_out_at, due_at, patience_seconds) VALUES
	('01a2e7d6-c329-7544-b723-299ed6a87e9d', 'card', 'customer 1', 19.00, '{"amount": 1900, "confirm": true, "currency": "eur", "customer": "cus_bistro", "metadata": {"earmark_order": "01a2e7d6-c329-7544-b723-299ed6a87e9d"}, "return_url": "http://127.0.0.1:8000/orders/01a2e7d6-c329-7544-b723-299ed6a87e9d", "description": "Order 01a2e7d6-c329-7544-b723-299ed6a87e9d", "payment_method": "pm_card_visa", "allowed_payment_method_types": ["card"]}', 'pi_1', '2027-01-05 21:52:21.391508+00', '2027-01-05 21:57:21.351215+00', NULL, NULL, 10);
INSERT INTO products (id, sku, sku_key, name, category, active, public, unit, step, min_quantity, weight_tolerance, price, tax_rate, ttl_seconds, ttl_until, tuned_ttl_seconds, vip_minimum, vip_minimum_pinned, vip_minimum_floor, vip_minimum_ceiling, vip_window_seconds) VALUES
	(2, 'HAM', 'ham', 'Ham', NULL, true, false, 'kg', 0.001, 0, 0, 10.00, 0, NULL, NULL, NULL, 0, false, 0, NULL, NULL),
	(1, 'COD', 'cod', 'Dorsz świeży', 'fish', true, false, 'kg', 0.001, 0, 0, 10.00, 0, NULL, NULL, 720, 0, false, 0, NULL, NULL);
INSERT INTO prices (customer_id, product_id, price) VALUES
	(1, 1, 9.5);
INSERT INTO provider_events (id, type, object, created_at, due_at, patience_seconds) VALUES
	('evt_2', 'payment_intent.succeeded', '{"id": "pi_1", "amount": 1900, "object": "payment_intent", "status": "succeeded", "currency": "eur", "customer": "cus_bistro", "metadata": {"earmark_order": "01a2e7d6-c329-7544-b723-299ed6a87e9d"}, "client_secret": null, "amount_received": 1900}', '2027-01-05 21:52:23.251675+00', NULL, 10);
INSERT INTO refunds (id, charge_id, amount, reason, status, created_at, due_at, patience_seconds) VALUES
	('d87555a1-c84c-4dd4-92f5-adfec3701d2a', 'pi_1', 19.00, 'cancelled by bistro', 'succeeded', '2027-01-05 21:52:23.33517+00', NULL, 10);
INSERT INTO samples (at, "values") VALUES
	('2027-01-05 21:52:00+00', '{"queue_depth": 0, "active_holds": 2.0, "step_seconds": 0.600715, "expired_holds": 20.0, "overdue_locks": 0.0, "blocking_ratio": 0.857449088960343, "beat_age_seconds": 0.033614, "hold_life_seconds": 550.0416666666666, "regular_cut_ratio": 0, "partial_hold_ratio": 0.041666666666666664, "vip_shortage_ratio": 0.041666666666666664, "hold_extension_ratio": 0.0, "oldest_order_seconds": 0.0, "checkout_expired_ratio": 0.0, "product_blocking_ratio": 0.8859357696567, "regular_availability_ratio": 1.0}');
INSERT INTO users (id, email, role, customer_id, password_hash) VALUES
	(1, 'staff@example.com', 'staff', NULL, 'scrypt:32768:8:1$TOQkGEdf20QKUkwi$b5dd27e2c24fc70cc0006cee2660bd0b6a2f674245fdb3a0433031b6ee178d0afa5bafe8e5ec51bde44f7e90a444db9dc95891cd417caf7b321cf994160531d8');
INSERT INTO sessions (digest, user_id, expires_at) VALUES
	('\xa4964e03a241721d7cfd572b99ac626550be754286d9ccce7caa750658035234', 1, '2027-01-19 21:52:24.34299+00');
INSERT INTO stay_cart_lines (cart_id, unit_id, check_in, check_out, guests, was_held, terms) VALUES
	('01a2e7d6-d10d-71b3-9c05-6ec09ebc068d', 1, '2027-02-14', '2027-02-15', 2, true, '{"price": "100.00", "nights": [{"rate": "100.00", "night": "2027-02-14"}], "tax_rate": "0", "prep_nights": 1, "cancellation": [{"refund": "1", "days_before": 1}], "cleaning_fee": "0.00"}');
INSERT INTO stay_order_lines (id, order_id, unit_id, check_in, check_out, guests, state, terms, billed) VALUES
	('01a2e7d6-cc9a-74fb-b8aa-9fef457cb20a', '01a2e7d6-cc2b-779b-871b-58d06d807284', 1, '2027-01-15', '2027-01-17', 2, 'booked', '{"price": "200.00", "nights": [{"rate": "100.00", "night": "2027-01-15"}, {"rate": "100.00", "night": "2027-01-16"}], "tax_rate": "0", "prep_nights": 1, "cancellation": [{"refund": "1", "days_before": 1}], "cleaning_fee": "0.00"}', 200.00);
INSERT INTO stock (id, product_id, warehouse_id, on_hand, held, locked, allocated, backordered, window_closes_at) VALUES
	(2, 2, 1, 3, 0.000, 0.000, 3.000, 2.000, NULL),
	(1, 1, 1, 90.3, 80, 0, 0, 0, NULL);
INSERT INTO stock_cart_lines (cart_id, stock_id, requested, on_shortage, granted, price, tax_rate, shortage) VALUES
	('01a2e7d6-bdaf-7326-bb1f-d30608229d83', 1, 1, 'ask', 1, 9.5, 0, NULL),
	('01a2e7d6-d10d-71b3-9c05-6ec09ebc068d', 1, 80, 'ask', 80, 9.5, 0, NULL);
INSERT INTO stock_holds (cart_id, stock_id, quantity, waiting, earlier, is_hard, extensions, created_at, expires_at, lapses_at) VALUES
	('01a2e7d6-d10d-71b3-9c05-6ec09ebc068d', 1, 80, 0, 0, false, 0, '2027-01-05 21:52:24.854053+00', '2027-01-05 22:04:24.854053+00', '2027-01-05 22:05:24.854053+00');
INSERT INTO stock_movements (id, at, stock_id, kind, change, on_hand, uncovered, made_by, reason, order_id) VALUES
	(1, '2027-01-05 21:18:19.404157+00', 1, 'receipt', 100, 100, 0, 'staff', NULL, NULL),
	(2, '2027-01-05 21:18:19.485428+00', 2, 'receipt', 3, 3, 0, 'staff', NULL, NULL),
	(3, '2027-01-05 21:52:21.258306+00', 1, 'shipment', -9.7, 90.3, 0, 'staff', NULL, '01a2e7d6-c17e-733c-a888-78e69cdb939b');
INSERT INTO stock_order_lines (order_id, stock_id, quantity, on_shortage, price, tax_rate, allocated, backordered, shipped, confirmed_at) VALUES
	('01a2e7d6-c17e-733c-a888-78e69cdb939b', 2, 5, 'backorder', 10.00, 0, 3.000, 2.000, 0, '2027-01-05 21:52:21.150392+00'),
	('01a2e7d6-c17e-733c-a888-78e69cdb939b', 1, 10, 'backorder', 9.5, 0, 0, 0, 9.7, '2027-01-05 21:52:21.150392+00'),
	('01a2e7d6-c329-7544-b723-299ed6a87e9d', 1, 2, 'refuse', 9.5, 0, 0, 0, 0, '2027-01-05 21:52:23.18417+00');
INSERT INTO tallies (minute, name, value) VALUES
	('2027-01-05 21:18:00+00', 'requests', 1),
	('2027-01-05 21:18:00+00', 'vip_requests', 1),
	('2027-01-05 21:35:00+00', 'requests', 19),
	('2027-01-05 21:35:00+00', 'holds_ended', 1),
	('2027-01-05 21:35:00+00', 'hold_seconds', 660),
	('2027-01-05 21:35:00+00', 'vip_requests', 19),
	('2027-01-05 21:35:00+00', 'holds_expired', 1),
	('2027-01-05 21:52:00+00', 'holds_expired', 19),
	('2027-01-05 21:52:00+00', 'pay', 3),
	('2027-01-05 21:52:00+00', 'allocate', 3),
	('2027-01-05 21:52:00+00', 'requests', 4),
	('2027-01-05 21:52:00+00', 'checkouts', 3),
	('2027-01-05 21:52:00+00', 'hard_lock', 3),
	('2027-01-05 21:52:00+00', 'revalidate', 3),
	('2027-01-05 21:52:00+00', 'holds_ended', 23),
	('2027-01-05 21:52:00+00', 'pay_seconds', 1.8021449999999999),
	('2027-01-05 21:52:00+00', 'hold_seconds', 12541),
	('2027-01-05 21:52:00+00', 'vip_requests', 4),
	('2027-01-05 21:52:00+00', 'allocate_seconds', 0.118557),
	('2027-01-05 21:52:00+00', 'requests_partial', 1),
	('2027-01-05 21:52:00+00', 'hard_lock_seconds', 0.169431),
	('2027-01-05 21:52:00+00', 'revalidate_seconds', 0.286808),
	('2027-01-05 21:52:00+00', 'vip_requests_short', 1);
INSERT INTO tuning_changes (id, week, at, product_id, setting, before, after, evidence, reverted_at) VALUES
	(1, '2027-01-04', '2027-01-05 21:52:20.800687+00', 1, 'ttl_seconds', 600, 720, '{"expired": 20, "ordered": 0}', NULL);
INSERT INTO tuning_runs (week, at) VALUES
	('2027-01-04', '2027-01-05 21:52:20.784729+00');
INSERT INTO unit_nights (unit_id, night, kind, booking_id) VALUES
	(1, '2027-01-15', 'stay', '01a2e7d6-cc86-73e8-a1f9-3f82d2275ece'),
	(1, '2027-01-16', 'stay', '01a2e7d6-cc86-73e8-a1f9-3f82d2275ece'),
	(1, '2027-01-17', 'prep', '01a2e7d6-cc86-73e8-a1f9-3f82d2275ece'),
	(1, '2027-01-25', 'block', '01a2e7d6-cd64-7476-96a1-b101a43bcb43'),
	(1, '2027-02-04', 'external', '01a2e7d6-ce04-7015-981c-f6783277c3be'),
	(1, '2027-02-14', 'stay', '01a2e7d6-d125-773e-b441-bd549c69ab09'),
	(1, '2027-02-15', 'prep', '01a2e7d6-d125-773e-b441-bd549c69ab09');
SELECT pg_catalog.setval('alerts_id_seq', 1, true);
SELECT pg_catalog.setval('cart_changes_id_seq', 5, true);
SELECT pg_catalog.setval('customers_id_seq', 1, true);
SELECT pg_catalog.setval('events_id_seq', 80, true);
SELECT pg_catalog.setval('feeds_id_seq', 1, true);
SELECT pg_catalog.setval('keys_id_seq', 2, true);
SELECT pg_catalog.setval('outlets_id_seq', 1, true);
SELECT pg_catalog.setval('products_id_seq', 2, true);
SELECT pg_catalog.setval('stock_id_seq', 2, true);
SELECT pg_catalog.setval('stock_movements_id_seq', 3, true);
SELECT pg_catalog.setval('tuning_changes_id_seq', 1, true);
SELECT pg_catalog.setval('units_id_seq', 1, true);
SELECT pg_catalog.setval('users_id_seq', 1, true);
SELECT pg_catalog.setval('warehouses_id_seq', 1, true);
SET CONSTRAINTS ALL IMMEDIATE;
