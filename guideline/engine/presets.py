from guideline.engine.error_model import CREDIT as CREDIT
