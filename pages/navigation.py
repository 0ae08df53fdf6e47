import streamlit as st

from evalcore.ui.session import show_flash
from evalcore.ui.text import ASSETS

st.set_page_config(page_icon=str(ASSETS / "icon.svg"), layout="wide", initial_sidebar_state=200)
st.logo(str(ASSETS / "logo.svg"), icon_image=str(ASSETS / "icon.svg"), size="medium")
st.html(ASSETS / "style.css")

SECTIONS = {
    "": [st.Page("home.py", title="Home", icon=":material/home:", default=True)],
    "Set up": [
        st.Page("datasets.py", title="Datasets", icon=":material/table:"),
        st.Page("documents.py", title="Documents", icon=":material/description:"),
        st.Page("tracks.py", title="Tracks", icon=":material/route:"),
        st.Page("metrics.py", title="Metrics", icon=":material/straighten:"),
        st.Page("benchmarks.py", title="Benchmarks", icon=":material/science:"),
    ],
    "Results": [
        st.Page("runs.py", title="Runs", icon=":material/list_alt:"),
        st.Page("compare.py", title="Compare", icon=":material/compare_arrows:"),
        st.Page("review.py", title="Review", icon=":material/rate_review:"),
    ],
    "Workspace": [
        st.Page("playground.py", title="Playground", icon=":material/forum:"),
        st.Page("operations.py", title="Operations", icon=":material/monitoring:"),
        st.Page("settings.py", title="Settings", icon=":material/settings:"),
    ],
}
page = st.navigation(SECTIONS, position="hidden")
if "present" in st.query_params:
    st.html(ASSETS / "presentation.css")
else:
    # Streamlit's own menu ignores a click on the open page, which would leave no way back to its list.
    with st.sidebar.container(key="menu", gap="xsmall"):
        for section, pages in SECTIONS.items():
            if section:
                st.html(f'<div class="ec-label ec-section">{section}</div>')
            for entry in pages:
                st.page_link(entry, width="stretch", query_params={})
show_flash()
page.run()
