load_from:
  - python_module:
      module_name: evostudy.assets.definitions
      location_name: evostudy
