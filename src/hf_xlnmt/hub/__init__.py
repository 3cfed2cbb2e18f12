"""Model cards, uploads to the Hub, and standalone exports."""

from hf_xlnmt.hub.card import create_model_card
from hf_xlnmt.hub.publishing import CARD_FILE, package_model, upload_model
from hf_xlnmt.hub.standalone_export import write_standalone_export
