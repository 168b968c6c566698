repo:
  namespace: kdslash
  api: v2.2
