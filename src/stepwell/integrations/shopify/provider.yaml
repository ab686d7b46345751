kind: Provider
name: shopify
signature: {header: X-Shopify-Hmac-Sha256, encoding: base64}
event: [headers.x-shopify-topic]
id: headers.x-shopify-webhook-id
