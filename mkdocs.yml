site_name: authors-env
site_dir: build/site
strict: true
use_directory_urls: false # so that the pages also open from the disk
theme:
  name: readthedocs
  navigation_depth: 3
hooks: [docs/site.py]
extra_css: [docs/site.css]
exclude_docs: |
  site.py
  __pycache__/
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., training]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: true
            show_source: false
            show_bases: false
            members_order: source
            inherited_members: true
            merge_init_into_class: true
            show_if_no_docstring: true
            separate_signature: true
            show_signature_annotations: true
            line_length: 100
            show_attribute_values: false
            filters: ["!^_"]
