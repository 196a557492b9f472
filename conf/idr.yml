# The configuration that the setup job applies. As it stands, it reads the made-up shop that
# notebooks/sample_data.py creates. A two-part table name lies in the workspace's catalog.
rules:
  # Two loyalty numbers are two people, whatever else they share.
  - {rule_id: loyalty, identifier_type: LOYALTY, priority: 1, settings: {max_values_per_cluster: 1}}
  - {rule_id: email, identifier_type: EMAIL, priority: 2, settings: {canonicalize: EMAIL}}
  - {rule_id: phone, identifier_type: PHONE, priority: 3, settings: {canonicalize: PHONE_E164, max_group_size: 50}}
  - {rule_id: device, identifier_type: DEVICE, priority: 4}

sources:
  - table_id: crm
    table_fqn: idr_sample.crm
    entity_key_expr: customer_id
    watermark_column: updated_at
    trust_rank: 1
    phone_region: US
    identifiers:
      - {type: PHONE, expr: phone}
      - {type: EMAIL, expr: email}
      - {type: LOYALTY, expr: loyalty_id}
    attributes: {first_name: first_name, last_name: last_name, email_raw: email, phone_raw: phone}

  - table_id: web
    table_fqn: idr_sample.web
    entity_key_expr: account_id
    watermark_column: updated_at
    trust_rank: 2
    phone_region: US
    identifiers:
      - {type: PHONE, expr: phone}
      - {type: EMAIL, expr: email}
      - {type: DEVICE, expr: device_id}
    attributes: {first_name: first_name, last_name: last_name, email_raw: email, phone_raw: phone}

  - table_id: pos
    table_fqn: idr_sample.pos
    entity_key_expr: receipt_id
    watermark_column: updated_at
    trust_rank: 3
    phone_region: US
    identifiers:
      - {type: PHONE, expr: phone}
      - {type: LOYALTY, expr: loyalty_id}

survivorship:
  first_name: {strategy: MOST_FREQUENT}
  last_name: {strategy: MOST_FREQUENT}

# Also link records that are only alike. The modeling job turns this on by itself.
# modeling: {model_quality: medium}
