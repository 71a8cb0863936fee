"""A corpus as a static site: `building.build_site` verifies the records, and writes a page for each.

- `building.py`: verifies and audits each record, and decides what of it may be published
- `withheld_stages.py`: takes out the stages that a record holds but says are withheld
- `site_writer.py`: holds the pages until all are made, then writes them
- `site_folder.py`: the folder, in which only our own files are replaced
- `addresses.py`: which record gets which address
- `catalogue.py`: what is known of all cases together: order, counts, relatives and words
- `pages.py`: renders a page
- `stage_sections.py`: a page's stages, marked where a finding disproves them
- `check_table.py`: its table of checks
- `shown_commands.py`: the commands that it shows, with the options of the build
- `closing_steps.py`: what to do about a weak record
- `marked_differences.py`: marks where two values, scripts or grids differ
- `browser/`: verifying a case and trying a repair in the reader's browser
- `templates/`: the HTML
- `static/`: the style sheet and the scripts
"""
