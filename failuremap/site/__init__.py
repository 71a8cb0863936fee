"""A corpus as a static site: `building.build_site` verifies the records, and writes a page for each.

- `building.py`: verifies and audits each record, and decides what of it may be published
- `site_writer.py`: holds the pages until all are made, then writes them
- `site_folder.py`: the folder, in which only our own files are replaced
- `catalogue.py`: what is known of all cases together: order, counts, relatives and words
- `pages.py`: renders a page
- `stage_sections.py`: a page's stages, marked where a finding disproves them
- `check_table.py`: its table of checks
- `marked_differences.py`: marks where two values, scripts or grids differ
- `templates/`: the HTML
- `static/`: the style sheet and the scripts
"""
